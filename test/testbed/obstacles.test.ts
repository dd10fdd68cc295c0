import { expect, it } from "vitest";
import { holdPort } from "./support/port-holder.ts";
import { describeScenarios } from "./support/scenario.ts";
import { eventually } from "./support/suite.ts";
import { REGISTRY, WEB } from "./support/testbed.ts";

const because = (pattern) => [{ reason: expect.stringMatching(pattern) }];

describeScenarios("what stands in a task's way", { label: "obstacles", hosts: 2 }, ({ testbed, hosts, aCluster }) => {
  const [one, two] = hosts;

  it("removes its own strays, and leaves other people's containers alone", async () => {
    const cluster = await aCluster();
    const { id } = await cluster.read("cluster", "inspect");
    const run = (clusterId, node) => {
      const labels = { cluster: clusterId, node, service: "old", slot: "1", "spec-hash": "abc" };
      return one.docker("run", "-d", ...Object.entries(labels).map((pair) => `--label=muster.${pair.join("=")}`), WEB);
    };
    const theirs = await Promise.all([one.docker("run", "-d", WEB), run("other", one.name), run(id, two.name)]);
    const present = async () => (await one.containers()).map((container) => container.id).sort();

    await run(id, one.name);
    await cluster.join(one);
    await eventually(present).toEqual(theirs.sort());
    await run(id, one.name);
    await eventually(present).toEqual(theirs);
    expect(await one.running()).toHaveLength(theirs.length);
  });

  it("gives the engine's reason while the registry is away or lacks the image, and then starts", async () => {
    const cluster = await aCluster();
    await cluster.join(two);
    const image = `${REGISTRY}/late:1`;
    const refusal = ["OUTPUT", "-p", "tcp", "--dport", "5000", "-j", "REJECT"];
    await two.run("iptables", "-I", ...refusal);
    await cluster.deploy("late", "--detach", image);
    await eventually(cluster.tasks).toMatchObject(because(/can't pull .*connection refused/));

    await two.run("iptables", "-D", ...refusal);
    await eventually(cluster.tasks).toMatchObject(because(/can't pull .*manifest unknown/));

    await one.docker("tag", WEB, image);
    await one.docker("push", image);
    await eventually(() => two.running("late")).toHaveLength(1);
    await eventually(cluster.tasks).toMatchObject([{ state: "running", reason: "" }]);
  });

  it.each([
    ["bridge", ["--publish=8080:80"]],
    ["host", ["--publish=8080", "--env=PORT=8080"]],
  ])(
    "names a port that another program holds, and starts once it is free, on the %s network",
    async (network, flags) => {
      const cluster = await aCluster();
      await cluster.join(one);
      const release = await holdPort(one, 8080);
      await cluster.deploy("web", "--detach", "--mode=global", `--network=${network}`, ...flags, WEB);
      await eventually(cluster.tasks).toMatchObject(because(/port 8080 is in use/));

      await release();
      await eventually(() => testbed.hub.fetch(`http://${one.address}:8080`)).toBe("1");
      await eventually(cluster.tasks).toMatchObject([{ state: "running" }]);
    },
  );

  it("tries another node for a replica whose port is held", async () => {
    const cluster = await aCluster();
    await cluster.join(one);
    const release = await holdPort(one, 8080);
    await cluster.deploy("web", "--detach", "--publish=8080:80", WEB);
    await eventually(cluster.tasks).toMatchObject(because(/port 8080/));

    await cluster.join(two);
    await eventually(() => testbed.hub.fetch(`http://${two.address}:8080`)).toBe("1");
    await eventually(() => one.containers()).toEqual([]);
    await release();
  });
});
