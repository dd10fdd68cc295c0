import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { describeScenarios, PRUNE_AFTER_MS } from "./support/scenario.ts";
import { eventually } from "./support/suite.ts";
import { WEB } from "./support/testbed.ts";

const runningOn = (...hosts) => hosts.map(({ name }) => ({ node: name, state: "running" }));

describeScenarios("a global service on real hosts", { label: "promises", hosts: 4 }, ({ testbed, hosts, aCluster }) => {
  const [one, two, three, four] = hosts;
  const page = (host, port) => () => testbed.hub.fetch(`http://${host.address}:${port}`);

  it("follows hosts as they join, leave, are cut off and are removed", async () => {
    const cluster = await aCluster();
    const agents = await cluster.join(one, two, three);
    await cluster.deploy("web", "--mode=global", "--publish=8080:80", WEB);
    for (const host of [one, two, three]) await eventually(page(host, 8080)).toBe("1");
    const undisturbed = await one.runs("web");

    await cluster.join(four);
    await eventually(page(four, 8080)).toBe("1");
    await eventually(cluster.services).toMatchObject([{ running: 4, desired: 4 }]);

    await agents[1].leave();
    expect(await two.containers()).toEqual([]);
    expect(await cluster.tasks()).toMatchObject(runningOn(one, three, four));
    expect(await cluster.statuses()).toMatchObject({ [two.name]: "left" });

    await three.cut();
    await eventually(cluster.statuses).toMatchObject({ [three.name]: "down" });
    await eventually(cluster.tasks).toMatchObject(runningOn(one, four));

    await cluster.muster("node", "rm", "--force", four.name);
    expect(await cluster.tasks()).toMatchObject(runningOn(one));
    await eventually(() => four.containers()).toEqual([]);
    expect(await one.runs("web")).toEqual(undisturbed);
  });

  it("drops a leaving node's task from its engine and from every view at once", async () => {
    const cluster = await aCluster();
    const [leaver] = await cluster.join(one, two, three);
    await cluster.deploy("web", "--mode=global", WEB);
    await leaver.leave();
    expect(await one.containers()).toEqual([]);
    expect(await cluster.tasks("web")).toMatchObject(runningOn(two, three));
    expect(await cluster.read("node", "ps", one.name)).toEqual([]);
    expect(await cluster.muster("service", "ls")).toMatch(/web .* 2\/2/);
    expect(await leaver.exited).toBe(0);
  });

  it("counts a cut-off node's task as lost, and prunes it unasked", async () => {
    const cluster = await aCluster();
    await cluster.join(one, two, three);
    await cluster.deploy("web", "--mode=global", WEB);
    await three.cut();
    const lost = { node: three.name, state: "lost", reason: expect.stringContaining("is down") };
    await eventually(() => cluster.tasks("web")).toMatchObject([...runningOn(one, two), lost]);
    expect(await cluster.services()).toMatchObject([{ running: 2, desired: 2 }]);

    // A read would bring the state up to date by itself, so this can't wait by reading.
    await sleep(PRUNE_AFTER_MS + 1_500);
    const askedAt = Date.now();
    const [pruned] = await cluster.events("task.pruned");
    expect(Date.parse(pruned.time)).toBeLessThan(askedAt);
    expect(await cluster.tasks("web")).toMatchObject(runningOn(one, two));
    expect(await three.running("web")).toHaveLength(1);
  });

  it("forgets a removed node at once, whose agent clears up when it returns", async () => {
    const cluster = await aCluster({ pruneAfter: "1h" });
    const [, removed] = await cluster.join(one, two);
    await cluster.deploy("web", "--mode=global", WEB);
    await two.cut();
    await eventually(cluster.statuses).toMatchObject({ [two.name]: "down" });
    await cluster.muster("node", "rm", two.name);
    expect(await cluster.statuses()).toEqual({ [one.name]: "ready" });
    expect(await cluster.tasks()).toMatchObject(runningOn(one));

    await two.heal();
    await removed.exited;
    expect(removed.output).toContain("was removed");
    expect(await two.containers()).toEqual([]);
  });

  it("starts a host daemon on a node that joins later", async () => {
    const cluster = await aCluster();
    await cluster.join(one);
    const needs = ["--network=host", "--publish=80", "--publish=9100", "--reserve-cpu=0.25", "--reserve-memory=64m"];
    await cluster.deploy("daemon", "--mode=global", ...needs, WEB, "sh", "-c", "httpd -p 9100 -h /www && exec serve");
    cluster.startAgent(two);
    for (const port of [80, 9100]) await eventually(page(two, port)).toBe("1");
    await eventually(cluster.tasks).toMatchObject(runningOn(one, two));
  });

  it("names an engine that isn't there yet, and starts the task when it is", async () => {
    const cluster = await aCluster();
    await cluster.deploy("web", "--mode=global", "--detach", WEB);
    await two.stopEngine();
    cluster.startAgent(two);
    const reason = expect.stringContaining(`can't reach the Docker engine at ${two.dockerHost}: no such file`);
    await eventually(() => cluster.explain("web")).toEqual([{ node: two.name, placed: false, reason }]);

    await two.startEngine();
    await eventually(() => two.running("web")).toHaveLength(1);
    await eventually(cluster.tasks).toMatchObject(runningOn(two));
  });

  it("brings back a container that is killed or removed, and counts it", async () => {
    const cluster = await aCluster();
    await cluster.join(one);
    await cluster.deploy("web", "--mode=global", WEB);
    const [first] = await one.running("web");

    await one.docker("kill", first);
    await eventually(cluster.tasks).toMatchObject([{ state: "running", restarts: 1, exitCode: 137 }]);
    expect(await one.running("web")).toEqual([first]);

    await one.docker("rm", "--force", first);
    await eventually(cluster.tasks).toMatchObject([{ state: "running", restarts: 2 }]);
    const [second] = await one.running("web");
    expect(second).not.toBe(first);
    expect(await cluster.tasks()).toMatchObject([{ containerId: second }]);
  });
});
