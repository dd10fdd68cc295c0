import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { DOWN_AFTER_MS, describeScenarios } from "./support/scenario.ts";
import { eventually } from "./support/suite.ts";
import { WEB } from "./support/testbed.ts";

describeScenarios("partitions and outages", { label: "partitions", hosts: 2 }, ({ hosts, controlPlane, aCluster }) => {
  const [one, two] = hosts;

  /** Leaves the service's one replica on the first host, with the second free to take it. */
  async function withReplicaOnFirstHost(name, ...args) {
    const cluster = await aCluster();
    await cluster.join(one);
    await cluster.deploy(name, ...args);
    await cluster.join(two);
    return cluster;
  }

  it("loses no write, node or container when the control plane is killed", async () => {
    const cluster = await aCluster();
    await cluster.join(one, two);
    await cluster.deploy("web", "--replicas=2", WEB);
    const runs = () => Promise.all(hosts.map((host) => host.runs("web")));
    const before = await runs();
    await cluster.muster("node", "update", "--label-add=last=write", one.name);

    await controlPlane.kill();
    await sleep(DOWN_AFTER_MS + 1_000); // The outage's length is what is being tested.
    await controlPlane.start();

    const graceEnds = Date.now() + DOWN_AFTER_MS;
    const oldestCheckIn = async () => Math.min(...(await cluster.nodes()).map(({ lastSeen }) => Date.parse(lastSeen)));
    await eventually(oldestCheckIn).toBeGreaterThan(graceEnds);
    expect(await cluster.events("node.down")).toEqual([]);
    expect(await cluster.nodes()).toMatchObject([{ status: "ready", labels: { last: "write" } }, { status: "ready" }]);
    expect(await cluster.services()).toMatchObject([{ running: 2, desired: 2 }]);
    expect(await runs()).toEqual(before);
  });

  it.each([
    ["before", "1h", [{ state: "lost" }, { state: "lost" }]],
    ["after", "1s", []],
  ])("keeps the same containers when a partition heals %s pruning", async (_, pruneAfter, whileCut) => {
    const cluster = await aCluster({ pruneAfter });
    await cluster.join(one);
    await Promise.all([cluster.deploy("everywhere", "--mode=global", WEB), cluster.deploy("single", WEB)]);
    const runs = () => Promise.all([one.runs("everywhere"), one.runs("single")]);
    const before = await runs();

    await one.cut();
    await eventually(async () => (await cluster.tasks()).filter(({ node }) => node)).toMatchObject(whileCut);
    await one.heal();
    await eventually(cluster.tasks).toMatchObject(before.map(() => ({ state: "running", restarts: 0 })));
    expect(await runs()).toEqual(before);
  });

  it("keeps one copy when a partition heals after the replica was replaced", async () => {
    const cluster = await withReplicaOnFirstHost("web", WEB);
    await one.cut();
    await eventually(cluster.tasks).toContainEqual(expect.objectContaining({ node: two.name, state: "running" }));
    const replacement = await two.runs("web");
    expect(await one.running("web")).toHaveLength(1);

    await one.heal();
    await eventually(() => one.containers()).toEqual([]);
    await eventually(cluster.tasks).toMatchObject([{ node: two.name, state: "running" }]);
    expect(await two.runs("web")).toEqual(replacement);
  });

  it("has a fenced task dead before its replacement starts, even one that ignores its signal", async () => {
    await withReplicaOnFirstHost("db", "--fence-after=6s", "--stop-grace-period=1m", WEB, "sleep", "600");
    const [old] = await one.running("db");
    await one.cut();
    await eventually(() => two.running("db")).toHaveLength(1);

    const [replacement] = await two.running("db");
    const [{ State: ended }, { State: begun }] = await Promise.all([one.inspect(old), two.inspect(replacement)]);
    expect(ended.Running).toBe(false);
    expect(Date.parse(ended.FinishedAt)).toBeLessThan(Date.parse(begun.StartedAt));
  });

  it("waits for a volume's home, even when its service is made anew", async () => {
    const db = ["--volume=data:/data", WEB];
    const cluster = await withReplicaOnFirstHost("db", ...db);
    await one.docker("exec", ...(await one.running("db")), "sh", "-c", "echo precious > /data/file");
    const waiting = expect.objectContaining({ state: "pending", reason: expect.stringMatching(/volume data.*host-1/) });

    await one.cut();
    await eventually(cluster.tasks).toContainEqual(waiting);
    await cluster.muster("service", "rm", "db");
    await cluster.deploy("db", "--detach", ...db);
    await eventually(cluster.tasks).toContainEqual(waiting);

    await one.heal();
    await eventually(cluster.tasks).toMatchObject([{ node: one.name, state: "running" }]);
    expect(await one.docker("exec", ...(await one.running("db")), "cat", "/data/file")).toBe("precious");
    expect(await two.docker("volume", "ls", "--quiet")).toBe("");
  });
});
