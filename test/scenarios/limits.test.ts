import { describe, expect, it, onTestFinished } from "vitest";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import { ServiceSpec } from "../../schemas/spec/service-spec.ts";
import { migrate } from "../../worker/cluster/storage/migrations.ts";
import { Database } from "../simulator/world/database.ts";
import { aWorld, deploy, settle, states } from "./world.ts";

/** Small limits stand in for large clusters. A node counts as 2. */
function limitTo(limits: Partial<Record<keyof typeof LIMITS, number>>): void {
  const before = { ...LIMITS };
  Object.assign(LIMITS, limits);
  onTestFinished(() => void Object.assign(LIMITS, before));
}

const RELEASED_STORAGE_VERSION = 4;
const EVERY_TWO_SECONDS = { cron: "*/2 * * * * *", allowOverlap: true };
const FULL = /the cluster is full: its size is \d+, and may be at most \d+; scale down or remove a service/;
const ports = (count: number) => Array.from({ length: count }, (_, index) => ({ target: 80 + index }));
const perSlot = [{ type: "volume" as const, source: "data-{{.Task.Slot}}", target: "/data" }];

describe("a change is refused for what it would grow into", () => {
  it.each([
    [
      { mode: "job", replicas: 60_000, schedule: EVERY_TWO_SECONDS },
      "720000, for 60000 replicas × 12 runs that overlap",
    ],
    [
      { mode: "job", replicas: 50_000, schedule: { cron: "@daily" } },
      "150000, for 50000 replicas × 3 runs that are kept",
    ],
    [{ replicas: 4_000, ports: ports(256) }, "for 4000 replicas × 65 for a task and its ports"],
    [{ replicas: 100_000, ports: ports(2) }, "may be at most 120000, and this would take it from 0 to 150000"],
    [
      { replicas: 10_001, mounts: perSlot },
      "at most 10000 volumes with a home in a cluster, and this would make 10001",
    ],
  ])("%#", async (spec, message) => {
    const world = await aWorld([]);
    expect(() => world.apply({ name: "big", ...spec })).toThrow(message);
    expect(world.call("listServices", {}).items).toEqual([]);
  });

  it("counting a global service once for each node that it may run on", async () => {
    limitTo({ clusterSize: 10 });
    const world = await aWorld(["a", "b", "c"]);
    world.apply({ name: "one", mode: "global" });
    expect(() => world.apply({ name: "two", mode: "global" })).toThrow("from 9 to 12 (two counts as 3, for 3 nodes)");
    const job = { mode: "global-job" as const, schedule: EVERY_TWO_SECONDS, constraints: ["node.hostname==a"] };
    expect(() => world.apply({ name: "two", ...job })).toThrow("1 node × 12 runs");
    world.apply({ name: "two", mode: "global", constraints: ["node.hostname==a"] });
  });

  it("by way of a rollback, a stack or a node's labels", async () => {
    limitTo({ clusterSize: 10 });
    const world = await aWorld(["a"]);
    await deploy(world, { name: "web", ports: ports(4) });
    await deploy(world, { name: "web", replicas: 8 });
    expect(() => world.rollBack("web", 1)).toThrow("from 10 to 18");
    const services = [ServiceSpec.parse({ name: "db", image: "web:1" })];
    expect(() => world.call("applyStack", { name: "s", services, values: [], prune: false, dryRun: false })).toThrow(
      "from 10 to 11",
    );
    expect(() => world.call("updateNode", { node: "a", addLabels: { note: "x".repeat(600) } })).toThrow("to 11");
  });
});

describe("a cluster that fills up unasked", () => {
  it("leaves a new node without a global task, says why, and places it once there is room", async () => {
    limitTo({ clusterSize: 7 });
    const world = await aWorld(["a"]);
    await deploy(world, { name: "agent", mode: "global" });
    await deploy(world, { name: "web", replicas: 3 });
    world.addHost("b");
    await world.advance("5s");
    expect(world.runningOn("agent")).toEqual(["a"]);
    expect(world.explain("agent")[1]).toMatchObject({ node: "b", placed: false, reason: expect.stringMatching(FULL) });
    expect(world.service("agent")).toMatchObject({ state: "blocked", reason: expect.stringMatching(FULL) });
    world.update("web", { replicas: 1 });
    await world.advance("20s");
    expect(world.runningOn("agent")).toEqual(["a", "b"]);
  });

  it("does the same for a node that is labelled later", async () => {
    limitTo({ clusterSize: 4 });
    const world = await aWorld(["a"]);
    for (const name of ["x", "y", "z"]) world.apply({ name, mode: "global", constraints: ["node.labels.gpu==yes"] });
    world.call("updateNode", { node: "a", addLabels: { gpu: "yes" } });
    await world.advance("5s");
    expect(world.runningOn()).toEqual(["a", "a"]);
    expect(world.explain("z")[0].reason).toMatch(FULL);
  });

  it("takes nodes only within their allowance", async () => {
    limitTo({ clusterSize: 4, joinAllowance: 2 });
    const world = await aWorld(["a", "b", "c"]);
    expect(() => world.call("join", { name: "d", joinKey: "k".repeat(16) })).toThrow("nodes may join up to 6");
  });

  it("overlaps only so many tasks in an update, and still finishes it", async () => {
    limitTo({ overlapSize: 2 });
    const world = await aWorld(["a", "b"]);
    const update = { parallelism: "100%", order: "start-first" as const };
    for (const name of ["x", "y"]) await deploy(world, { name, replicas: 6, update });
    for (const name of ["x", "y"]) world.update(name, { image: "web:2" });
    let most = 0;
    await settle(world, () => {
      most = Math.max(most, world.tasks().length);
    });
    expect(most).toBe(12 + 2 + 1);
    for (const name of ["x", "y"]) expect(world.service(name)).toMatchObject({ state: "converged", upToDate: 6 });
  });

  it("gives no more volumes a home than it may", async () => {
    const world = await aWorld([]);
    world.apply({ name: "db", replicas: 3, mounts: perSlot });
    limitTo({ volumes: 2 });
    world.addHost("a");
    await world.advance("5s");
    expect(states(world)).toEqual(["- pending", "a running", "a running"]);
    expect(world.tasks()[2].reason).toContain("has 2 volumes with a home, and may have at most 2");
  });
});

describe("a cluster that is over its limits", () => {
  it("restarts nothing, takes any change that makes nothing worse, and still replaces lost tasks", async () => {
    const world = await aWorld(["a", "b"]);
    await deploy(world, { name: "web", replicas: 8 });
    await deploy(world, { name: "db", mounts: perSlot, constraints: ["node.hostname==a"] });
    const before = world.fingerprint();
    limitTo({ clusterSize: 6, joinAllowance: 0, services: 1, allSpecBytes: 10, volumes: 0 });
    world.controlPlane.loseMemory();
    await world.advance("10s");
    expect(world.fingerprint()).toEqual(before);

    expect(() => world.update("web", { replicas: 9 })).toThrow("from 13 to 14");
    world.update("web", { replicas: 6, image: "web:2" });
    world.update("db", { image: "web:2" });
    await settle(world);
    expect([world.service("web").upToDate, world.service("db").upToDate]).toEqual([6, 1]);
    world.host("b").powerOff();
    await world.advance("30s");
    expect(world.runningOn("web")).toEqual(Array(6).fill("a"));
  });

  it("drops a job's ended runs to make room for the next", async () => {
    const world = await aWorld(["a"]);
    world.apply({ name: "batch", mode: "job", image: "once:1", replicas: 3, schedule: { cron: "*/20 * * * * *" } });
    limitTo({ clusterSize: 6 });
    await world.advance("2m");
    expect(world.service("batch").job.run).toBeGreaterThan(4);
    expect(world.tasks().length).toBeLessThanOrEqual(4);
  });

  it("with more of a job's slots stored than can be loaded, is read, exported and shrunk", async () => {
    const world = await aWorld([]);
    const { controlPlane } = world;
    limitTo({ clusterSize: 1_000_000 });
    world.apply({ name: "batch", mode: "job", replicas: 60_000, schedule: { ...EVERY_TWO_SECONDS, cron: "@daily" } });
    world.apply({ name: "web", replicas: 2 });
    const kept = world.tasks("web").map(({ id }) => id);
    // As 0.1.0 left it after two runs.
    const { specHash } = controlPlane.memory.services.get("batch");
    const runs = [1, 2].map((run) => ({ run, specHash, replicas: 60_000, startedAt: 0 }));
    const sql = new Database();
    migrate(sql, RELEASED_STORAGE_VERSION);
    for (const table of ["clusters", "templates", "services", "revisions", "rollouts", "slots"]) {
      for (const { key, record } of controlPlane.database.exec(`SELECT * FROM ${table}`))
        sql.exec(`INSERT INTO ${table} VALUES (?, ?)`, key, record);
    }
    controlPlane.database.close();
    controlPlane.database = sql;
    sql.exec(
      "UPDATE services SET record = json_set(record, '$.runs', json(?)) WHERE key = 'batch'",
      JSON.stringify(runs),
    );
    sql.exec(`WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 119999),
      places(i, key, run) AS (SELECT i, (i % 60000 + 1) || '.' || (i / 60000 + 1), i / 60000 + 1 FROM n)
      INSERT INTO slots SELECT 'batch/' || key,
        json_object('service', 'batch', 'key', key, 'run', run, 'nextTaskId', 'id' || i, 'retired', json('[]')) FROM places`);
    LIMITS.clusterSize = 100;
    controlPlane.loseMemory();

    expect(world.tasks()).toHaveLength(100);
    expect(world.tasks("web").map(({ id }) => id)).toEqual(kept);
    expect(world.service("batch")).toMatchObject({ state: "blocked", reason: expect.stringMatching(FULL) });
    expect(controlPlane.wake().backups.beginExport({ cluster: "default" }, ["key"]).ok).toBe(true);
    world.update("batch", { replicas: 5 });
    expect(world.tasks("batch")).toHaveLength(10);
  });
});

describe("the network's limit on nodes", () => {
  const TOO_MANY = "at most 2 nodes in a cluster whose network is on, and this would make 3";

  it("keeps a larger cluster from turning it on", async () => {
    limitTo({ networkNodes: 2 });
    const world = await aWorld([..."abc"]);
    expect(() => world.call("updateCluster", { network: "wireguard" })).toThrow(TOO_MANY);
  });

  it("refuses a further node, and leaves a cluster that is over it working", async () => {
    const world = await aWorld([..."ab"], { network: "wireguard" });
    limitTo({ networkNodes: 2 });
    expect(() => world.call("join", { name: "c", joinKey: "key" })).toThrow(TOO_MANY);
    LIMITS.networkNodes = 1;
    world.call("updateCluster", { pruneAfter: "2m" });
    await deploy(world, { name: "web", mode: "global" });
    expect(states(world)).toEqual(["a running", "b running"]);
  });
});
