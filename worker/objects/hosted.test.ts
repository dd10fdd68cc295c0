import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { describe, expect, it, vi } from "vitest";
import { call } from "../../agent/control-plane/client.ts";
import { VERSION } from "../../schemas/primitives/version.ts";
import { SyncAnswer } from "../../schemas/protocol/sync.ts";
import { ADMIN, aCluster } from "../api/client.fixture.ts";
import { keyringOf } from "../keys/keyring.ts";
import { sealTarget } from "../keys/webhook-target.ts";
import { HOSTED_URL, onCloudflare } from "./hosted.fixture.ts";

it("lets the client in, where a request with no User-Agent is refused", async () => {
  const hosted = await onCloudflare();
  expect((await hosted.fetch(`${HOSTED_URL}/healthz`)).status).toBe(403);
  expect(await hosted.client().identity()).toMatchObject({ role: "admin" });
});

describe("a spent quota", () => {
  it.each([
    ["Worker requests", "Worker requests (error 1027)"],
    ["volume of requests", "Durable Object requests"],
    ["duration", "Durable Object duration"],
    ["rows read", "Durable Object rows read"],
    ["rows written", "Durable Object rows written"],
  ])("of %s is named to clients and agents, with its reset, and then passes", async (quota, named) => {
    const cluster = await aCluster({ downAfter: "1h" });
    const node = await cluster.join("a");
    const hosted = await onCloudflare();
    const client = hosted.client(cluster.name);
    await cluster.restart();
    hosted.spent = quota;
    const message = expect.toSatisfy((text) => text.includes(named) && text.includes("midnight UTC"));

    const create = () => client.createService({ name: "web", image: "web:1" });
    await expect(create()).rejects.toMatchObject({ status: 429, code: "quota_exceeded", message });

    const post = async ({ url, token, body }) => {
      const response = await hosted.post(url, token, body);
      return { status: response.status, text: await response.text() };
    };
    const body = {
      session: "s",
      bootId: "b",
      sequence: 9,
      holds: {},
      reportHash: "new",
      report: { host: { ...node.host, labels: { zone: "b" } }, tasks: [] },
    };
    const address = { url: HOSTED_URL, cluster: cluster.name, token: node.token };
    const reply = await call({ post }, address, { route: "sync", body, answer: SyncAnswer, timeoutMs: 1 });
    expect(reply).toMatchObject({ ok: false, definite: false, message });

    hosted.spent = undefined;
    expect(await create()).toMatchObject({ name: "web" });
  });

  it("says to retry at midnight UTC, on a list of clusters too", async () => {
    const hosted = await onCloudflare();
    hosted.spent = "duration";
    vi.spyOn(Date, "now").mockReturnValue(Date.parse("2030-01-01T23:50:00.250Z"));
    for (const path of ["/v1/clusters", "/v1/clusters/default/status"]) {
      const { status, headers } = await hosted.fetch(HOSTED_URL + path, {
        headers: { authorization: `Bearer ${ADMIN}`, "user-agent": "test" },
      });
      expect([status, headers.get("retry-after")]).toEqual([429, "600"]);
    }
  });
});

describe("a webhook", () => {
  it.each(["http://192.0.2.1/hook", "https://[2001:db8::1]:8443/", "http://3221225985/"])(
    "to %s is refused",
    async (url) => {
      const client = (await onCloudflare()).client((await aCluster()).name);
      await expect(client.createWebhook({ name: "ops", url })).rejects.toThrow(/^url: .* can't reach an IP address/);
    },
  );

  it("to an address, as an import may bring, says why it fails, and one to a name has a User-Agent", async () => {
    const hosted = await onCloudflare();
    const { name: cluster } = await aCluster();
    const client = hosted.client(cluster);
    const origin = "http://192.0.2.1";
    const sealedTarget = await sealTarget(await keyringOf(env), "address", { url: origin, secret: "whsec_AAAA" });
    await env.CLUSTER.getByName(cluster).call({ cluster }, "createWebhook", { name: "address", origin, sealedTarget });
    await client.createWebhook({ name: "name", url: "https://1.example/hook" });
    for (const name of ["address", "name"]) await client.testWebhook(name);

    await vi.waitFor(
      async () =>
        expect(await client.listWebhooks()).toMatchObject([
          { lastError: expect.stringContaining("can't reach an IP address") },
          { lastError: null, pending: 0 },
        ]),
      { timeout: 20_000 },
    );
    expect(hosted.outbound[0].headers.get("user-agent")).toBe(`muster/${VERSION} (webhook)`);
    await client.removeWebhook("address");
  });
});

describe("a location", () => {
  it("is given with every call to an object, since any may be the first", async () => {
    const hosted = await onCloudflare({ MUSTER_LOCATION: "weur" });
    await hosted.client().createCluster({ name: "placed" });
    await hosted.client().getStatus();
    expect(hosted.calls.map(({ name, locationHint }) => `${name} ${locationHint}`)).toEqual([
      "directory weur",
      "placed weur",
      "default weur",
    ]);
  });

  it("that is misspelled makes no object", async () => {
    const hosted = await onCloudflare({ MUSTER_LOCATION: "europe" });
    await expect(hosted.client().getStatus()).rejects.toThrow("MUSTER_LOCATION must be one of wnam, ");
    expect(hosted.calls).toEqual([]);
  });
});

it("counts each request that reaches a cluster, and keeps the count without its memory", async () => {
  const hosted = await onCloudflare();
  await hosted.client().createCluster({ name: "counted" });
  const client = hosted.client("counted");
  for (let count = 0; count < 210; count++) await client.listServices();
  await runInDurableObject(env.CLUSTER.getByName("counted"), (_, state) => state.abort("restart")).catch(() => {});
  const { forecast } = await client.getStatus();
  // The count starts again at midnight UTC.
  expect(forecast.requestsToday).toBeOneOf(Date.now() % 86_400_000 < 60_000 ? [0, 100, 200] : [200]);
});
