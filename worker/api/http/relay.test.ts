import { describe, expect, it } from "vitest";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { onCloudflare } from "../../objects/hosted.fixture.ts";
import { aCluster } from "../client.fixture.ts";

const DATA = btoa("x".repeat(LIMITS.valueBytes));
const STACK = {
  services: [{ name: "web", image: "web:1", configs: [{ source: "big", target: "/big" }] }],
  configs: [{ name: "big", data: DATA }],
};

/** Applies a stack with a large config, and has a node fetch that and report `strays` other containers. */
async function deployAndSync(hosted, strays = 0) {
  const cluster = await aCluster({ downAfter: "1h" });
  const node = await cluster.join("a");
  await hosted.client(cluster.name).applyStack("shop", STACK);
  const stray = { service: "old", specHash: "h", state: "stopping", hostPorts: [], restarts: 0 };
  const tasks = Array.from({ length: strays }, (_, slot) => ({ ...stray, slot: `${slot}` }));
  const body = {
    session: "s",
    bootId: "b",
    sequence: 9,
    holds: {},
    reportHash: "r",
    report: { host: node.host, tasks },
  };
  const answer = await (await hosted.post(`/v1/clusters/${cluster.name}/sync`, node.token, body)).json();
  expect([Object.values(answer.configs.values), answer.seenFrom]).toEqual([[DATA], "192.0.2.7"]);
  return hosted.calls.map(({ method }) => method);
}

describe("on Cloudflare", () => {
  it("a stack and a sync's answer are left to the object, in one call each", async () => {
    expect(await deployAndSync(await onCloudflare())).toEqual(["serve", "syncAsJson"]);
  });

  it("so is a large report", async () => {
    expect(await deployAndSync(await onCloudflare(), 1_000)).toEqual(["serve", "serve"]);
  });

  it("the Worker does the work for an object that runs the code from before a deploy", async () => {
    const hosted = await onCloudflare();
    hosted.unknownMethods = ["serve", "syncAsJson"];
    expect(await deployAndSync(hosted, 1_000)).toEqual(["serve", "call", "serve", "syncAsJson", "sync"]);
  });

  it("a forged token, a bad name and a body that is too large reach no object", async () => {
    const hosted = await onCloudflare();
    await expect(hosted.client("default", "forged").getStatus()).rejects.toMatchObject({ status: 401 });
    await expect(hosted.client("no name").getStatus()).rejects.toMatchObject({ status: 400 });
    await expect(hosted.client().createService({ name: "web", image: DATA + DATA })).rejects.toMatchObject({
      status: 413,
    });
    expect(hosted.calls).toEqual([]);
  });

  it("the Worker's secrets count, where the object has earlier ones", async () => {
    const MUSTER_ADMIN_TOKEN = "a-token-that-has-just-been-set";
    const hosted = await onCloudflare({ MUSTER_ADMIN_TOKEN });
    expect(await hosted.client("default", MUSTER_ADMIN_TOKEN).getStatus()).toMatchObject({ selfHosted: false });
  });
});
