import { expect, it } from "vitest";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import type { LogLine } from "../../schemas/protocol/logs.ts";
import type { ServiceSpecInput } from "../../schemas/spec/service-spec.ts";
import { eventually } from "../support/muster.ts";
import { expectOneError, type TestCluster, useServer } from "./cluster.ts";

const newCluster = useServer();

const script = (name: string, text: string, fields: Partial<ServiceSpecInput> = {}): ServiceSpecInput => ({
  name,
  command: ["sh", "-c", text],
  update: { monitor: "0s" },
  ...fields,
});

const speaker = (name: string, fields?: Partial<ServiceSpecInput>) =>
  script(name, `echo I am ${name}; exec sleep 600`, fields);

async function release({ api }: TestCluster, services: ServiceSpecInput[], outcomes: string[]) {
  await api.applyStack("shop", { services }, { rollbackOnFailure: true });
  await eventually(async () =>
    expect((await api.getStack("shop")).releases.map(({ state }) => state)).toEqual(outcomes),
  );
}

it("merges a stack's services by time, and follows one that a later release adds", async () => {
  const cluster = await newCluster();
  await Promise.all([cluster.join("a"), cluster.join("b")]);
  await cluster.api.createService(speaker("outsider"));
  const web = speaker("web", { constraints: ["node.name==a"] });
  await release(cluster, [web], ["succeeded"]);
  const following = cluster.start("stack logs --follow shop");
  await following.printed(/I am web/);
  const later = [
    speaker("api", { constraints: ["node.name==b"] }),
    speaker("cache", { constraints: ["node.name==a"] }),
  ];
  await release(cluster, [web, ...later.slice(0, 1)], ["succeeded", "succeeded"]);
  await following.printed(/I am api/);
  await release(cluster, [web, ...later], ["succeeded", "succeeded", "succeeded"]);
  await following.printed(/I am cache/);

  const stdout = "web.1@a | I am web\napi.1@b | I am api\ncache.1@a | I am cache\n";
  expect(await following.stop()).toMatchObject({ code: 0, stdout, stderr: "" });
  expect(await cluster.succeed("stack logs shop")).toMatchObject({ stdout, stderr: "" });
  expect(await cluster.json("stack logs shop")).toMatchObject([
    { service: "web", slot: "1", node: "a" },
    { service: "api", slot: "1", node: "b" },
    { service: "cache", slot: "1", node: "a" },
  ]);
  expectOneError(await cluster.run("stack logs absent"), 1, "there is no stack absent");
});

it("reads more services than there are readers", async () => {
  const cluster = await newCluster();
  await cluster.join("a");
  const names = Array.from({ length: LIMITS.logReaders * 2 + 3 }, (_, index) => `s${index}`);
  await release(
    cluster,
    names.map((name) => speaker(name)),
    ["succeeded"],
  );
  await eventually(async () => {
    const lines = (await cluster.json("stack logs shop")) as LogLine[];
    expect(lines.map(({ service, text }) => `${service}: ${text}`).sort()).toEqual(
      names.map((name) => `${name}: I am ${name}`).sort(),
    );
  });
});

it("shows why a migration failed, and why a new service crashed, once each has been rolled back", async () => {
  const cluster = await newCluster();
  const agent = await cluster.join("a");
  const migrate = (text: string) => script("migrate", text, { restart: { condition: "none" } });
  const web = speaker("web", { dependsOn: [{ service: "migrate", condition: "completed" }] });
  const good = [migrate("echo migrated"), web];
  await release(cluster, good, ["succeeded"]);

  await release(cluster, [migrate("echo no such column >&2; exit 3"), web], ["succeeded", "failed", "succeeded"]);
  await agent.run.printed(/migrate.*kept for its logs/);
  await eventually(async () => expect(await cluster.api.serviceTasks("migrate")).toEqual([]));
  expect((await cluster.succeed("stack logs --previous shop")).stdout).toBe("migrate.1@a | no such column\n");

  const mailer = script("mailer", "echo no mail server; exit 1", { update: { monitor: "1m" } });
  await release(cluster, [...good, mailer], ["succeeded", "failed", "succeeded", "failed", "succeeded"]);
  await agent.run.printed(/mailer.*kept for its logs/);
  expectOneError(await cluster.run("service logs --previous mailer"), 1, "there is no service mailer");
  expect((await cluster.succeed("stack logs --previous shop")).stdout).toContain("mailer.1@a | no mail server\n");
});
