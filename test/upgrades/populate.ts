// A cluster with some of everything, left at a point from which time alone moves no running task.
import assert from "node:assert";
import type { MusterClient } from "../../client/index.ts";
import type { StackSpecInput } from "../../schemas/api/stack.ts";
import type { ServiceSpecInput } from "../../schemas/spec/service-spec.ts";
import { eventually } from "../support/muster.ts";
import { aScriptedNode } from "./scripted-node.ts";

const base64 = (text: string) => Buffer.from(text).toString("base64");
const at = (node: string) => ({ constraints: [`node.labels.zone==${node}`] });
const on = (node: string) => ({ ...at(node), update: { monitor: "0s" } });
const volume = (source: string) => ({ mounts: [{ type: "volume" as const, source, target: "/data" }] });

const STACK: StackSpecInput = {
  secrets: [{ name: "password", data: base64("correct horse ✓") }],
  configs: [{ name: "site", data: base64("listen 80;\n") }],
  services: [
    { name: "db", image: "postgres:17", ...on("a"), ...volume("orders"), fenceAfter: "1h" },
    { name: "migrate", mode: "job", image: "registry.example.com/shop/web:1", command: ["./migrate"], ...at("a") },
    {
      name: "web",
      image: "registry.example.com/shop/web:1",
      replicas: 3,
      ...on("a"),
      env: { GREETING: 'grüß "dich" 😀' },
      labels: { team: "shop" },
      ports: [{ name: "http", target: 80 }],
      secrets: [{ source: "password" }],
      configs: [{ source: "site", target: "/etc/site.conf" }],
      healthcheck: { http: { port: 80, path: "/healthz" }, interval: "5s" },
      resources: { reservations: { cpus: 0.25, memoryBytes: 2 ** 27 }, limits: { memoryBytes: 2 ** 28 } },
      dependsOn: [{ service: "db" }],
    },
    { name: "files", image: "minio:1", ...on("a"), mounts: [{ type: "bind", source: "/srv/files", target: "/data" }] },
    { name: "edge", mode: "global", image: "traefik:3", ...on("a"), ports: [{ target: 443, published: 443 }] },
    {
      name: "worker",
      replicas: 2,
      command: ["sleep", "600"],
      ...on("real"),
      secrets: [{ source: "password", env: "PASSWORD" }],
      configs: [{ source: "site", env: "SITE" }],
    },
  ],
};

/** @param startAgent Starts a real agent for the node `real`, with the label `zone=real`. */
export async function populate(api: MusterClient, startAgent: (joinToken: string) => void) {
  await api.createCluster({ name: api.cluster, downAfter: "1h", pruneAfter: "30d", alertAfter: "1s" });
  const { token: joinToken } = await api.createToken({ role: "join", name: "hosts" });
  const [read, revoked] = [await api.createToken({ role: "read" }), await api.createToken({ role: "admin" })];
  await api.removeToken(revoked.id);
  await api.createToken({ role: "deploy", name: "ci" });
  await api.saveRegistry({ host: "registry.example.com", username: "ada", password: "a registry password" });
  // Nothing can listen on port 0, so its alerts stay in the outbox and go nowhere.
  await api.createWebhook({ name: "ops", url: "http://127.0.0.1:0/hook" });

  const silent = await aScriptedNode(api, joinToken, "silent");
  await api.createService({ name: "archive", image: "minio:1", ...on("silent"), ...volume("archive") });
  await silent.obey();
  await api.updateCluster({ downAfter: "1s" });
  await eventually(async () => assert.equal((await api.getNode("silent")).status, "down"));
  await eventually(async () => assert.ok((await api.listWebhooks())[0]?.pending));
  await api.updateCluster({ downAfter: "1h" });

  const removed = await (await aScriptedNode(api, joinToken, "removed")).record();
  await api.removeNode("removed", { force: true });

  const b = await aScriptedNode(api, joinToken, "b");
  const rolling: ServiceSpecInput = { name: "rolling", image: "api:1", replicas: 3, ...on("b") };
  await api.createService(rolling);
  await b.obey();
  await api.updateService({ ...rolling, image: "api:2", update: { order: "start-first", monitor: "10m" } });
  await b.obey();
  await api.updateNode("b", { addLabels: { rack: "7" } });
  await api.createService({
    name: "nightly",
    mode: "job",
    image: "report:1",
    ...at("none"),
    schedule: { cron: "0 3 * * *" },
  });

  const adopted = { type: "volume" as const, source: "old", target: "/data", external: true };
  await api.createService({ name: "adopter", image: "app:1", ...at("none"), mounts: [adopted] });

  const a = await aScriptedNode(api, joinToken, "a");
  startAgent(joinToken);
  await api.applyStack("shop", STACK);
  await eventually(async () => {
    await a.obey();
    const unsettled = (await api.listServices()).filter(({ spec, state }) => spec.stack && state === "converging");
    assert.deepEqual(unsettled, []);
    assert.equal((await api.getService("worker")).running, 2);
  });
  await a.obey(2);
  return {
    stack: STACK,
    tokens: { read: read.token, revoked: revoked.token },
    syncs: { live: await a.record(), removed },
  };
}
