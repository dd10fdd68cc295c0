import { expect, it } from "vitest";
import { startTimeOf } from "../../agent/host/process-identity.ts";
import { describeScenarios } from "./support/scenario.ts";
import { eventually } from "./support/suite.ts";
import { WEB } from "./support/testbed.ts";

describeScenarios("agents, engines and hosts that fail", { label: "faults", hosts: 2 }, ({ hosts, aCluster }) => {
  const [one, two] = hosts;

  it("re-adopts containers and processes when the agent is killed or stopped", async () => {
    const cluster = await aCluster();
    const agent = cluster.startAgent(one, "--allow-process");
    await eventually(cluster.statuses).toEqual({ [one.name]: "ready" });
    const pidFile = `${one.folder}/pids`;
    await Promise.all([
      cluster.deploy("process", "--process", "--", "sh", "-c", `echo $$ >> ${pidFile}; exec sleep 600`),
      cluster.deploy("web", WEB),
    ]);
    const truth = async () => ({ runs: await one.runs("web"), pids: await one.run("cat", pidFile) });
    const before = await truth();

    for (const signal of ["SIGKILL", "SIGTERM"]) {
      await agent.kill(signal);
      agent.start();
      // Only the new agent can have started this, and by then it has dealt with the others.
      await cluster.deploy(`z-after-${signal}`, WEB);
      const untouched = { state: "running", restarts: 0 };
      expect((await cluster.tasks()).slice(0, 2)).toMatchObject([untouched, untouched]);
      expect(await truth()).toEqual(before);
      expect(startTimeOf(Number(before.pids))).toBeDefined();
    }

    await agent.kill();
    process.kill(Number(before.pids), "SIGUSR1");
    await eventually(() => startTimeOf(Number(before.pids))).toBeUndefined();
    agent.start();
    await eventually(() => cluster.tasks("process")).toMatchObject([{ state: "running", restarts: 1, exitCode: 138 }]);
  });

  it("moves replicas off a node whose engine died, and brings its globals back with the engine", async () => {
    const cluster = await aCluster();
    await cluster.join(one);
    await Promise.all([cluster.deploy("everywhere", "--mode=global", WEB), cluster.deploy("single", WEB)]);
    await cluster.join(two);

    await one.killEngine();
    await eventually(cluster.statuses).toEqual({ [one.name]: "unhealthy", [two.name]: "ready" });
    await eventually(() => two.running("single")).toHaveLength(1);

    await one.startEngine();
    await eventually(() => one.containers()).toMatchObject([
      { state: "running", labels: { "muster.service": "everywhere" } },
    ]);
    await eventually(cluster.services).toMatchObject([{ running: 2 }, { running: 1 }]);
  });

  it("starts a rebooted host's tasks with no control plane, except fenced ones", async () => {
    const cluster = await aCluster();
    const [agent] = await cluster.join(one);
    await Promise.all([cluster.deploy("fenced", "--fence-after=6s", WEB), cluster.deploy("web", WEB)]);

    await one.cut();
    await agent.kill();
    await one.powerOff();
    agent.start();
    await one.startEngine();
    await eventually(() => one.running("web")).toHaveLength(1);
    await eventually(cluster.statuses).toEqual({ [one.name]: "down" });
    const web = await one.runs("web");
    expect(await one.running("fenced")).toEqual([]);

    await one.heal();
    await eventually(cluster.tasks).toMatchObject([{ state: "running" }, { state: "running" }]);
    expect(await one.running("fenced")).toHaveLength(1);
    expect(await one.runs("web")).toEqual(web);
  });

  it("brings back tasks that exit 0 as the engine or the host restarts, whatever their policy", async () => {
    const cluster = await aCluster();
    const [agent] = await cluster.join(one);
    const policies = ["any", "none", "on-failure"];
    await Promise.all(policies.map((policy) => cluster.deploy(policy, `--restart-condition=${policy}`, WEB)));
    const allBack = async () => {
      await eventually(() => one.running()).toHaveLength(policies.length);
      await eventually(cluster.tasks).toMatchObject(policies.map(() => ({ state: "running" })));
    };

    await one.stopEngine();
    await one.startEngine();
    await allBack();

    await agent.kill("SIGTERM");
    await one.stopEngine();
    await one.startEngine();
    agent.start();
    await allBack();
  });
});
