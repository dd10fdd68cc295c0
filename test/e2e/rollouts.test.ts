import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { eventually } from "../support/muster.ts";
import { QUICK, SLEEPER, type TestCluster, useServer } from "./cluster.ts";

const newCluster = useServer();
let cluster: TestCluster;

beforeAll(async () => {
  cluster = await newCluster();
  await Promise.all([cluster.join("a"), cluster.join("b")]);
});

const FAILING_CHECK = "--health-cmd 'echo no database; exit 1' --health-interval 100ms --health-retries 1";
const taskIds = async (service: string) => (await cluster.api.serviceTasks(service)).map((task) => task.id);

/** Flags that keep a task `starting` until the test opens the gate. */
function aGate(name: string) {
  const file = join(cluster.sandbox.folder, name);
  return {
    flags: `--health-cmd 'test -e ${file}' --health-interval 100ms --health-start-period 1h`,
    open: () => writeFileSync(file, ""),
  };
}

it("shows in a dry run what would differ and restart, and changes nothing", async () => {
  await cluster.succeed(`service create --name planned --constraint node.name==a -e A=1 ${SLEEPER}`);
  const before = await cluster.api.getService("planned");
  const [restarting, labelling, creating] = await Promise.all([
    cluster.succeed("service update --dry-run --env-add A=2 planned"),
    cluster.succeed("service update --dry-run --label-add team=x planned"),
    cluster.succeed("service create --dry-run --name new nginx"),
  ]);
  expect(restarting.stdout).toBe(
    'planned: update\n  ~ env.A: "1" -> "2"\n  restarts or stops 1 task: planned.1 on a\n',
  );
  expect(labelling.stdout).toContain("no task restarts");
  expect(creating.stdout).toMatch(/^new: create\n.*\+ image: "nginx"/s);
  expect(await cluster.api.listServices()).toEqual([before]);
});

it("fails with the cause when a rollout pauses, and a rollback spares the tasks that it never reached", async () => {
  await cluster.succeed(`service create --name web --replicas 2 ${SLEEPER}`);
  const before = await taskIds("web");

  const { code, stderr } = await cluster.run(`service update ${FAILING_CHECK} web`);
  expect(stderr).toMatch(/error: the rollout of web is paused: .*no database/);
  expect(code).toBe(1);
  expect(await cluster.table("service ls")).toContainEqual(expect.objectContaining({ STATE: "blocked (paused)" }));

  await cluster.succeed("service rollback web");
  expect((await taskIds("web")).filter((id) => before.includes(id))).toHaveLength(1);
  expect(await cluster.table("service history web")).toMatchObject([
    { REVISION: "1", OUTCOME: "completed" },
    { REVISION: "2", OUTCOME: "failed" },
    { REVISION: "3", CAUSE: "rolled back to revision 1" },
  ]);
});

it("waits for Muster's own rollback, and still fails", async () => {
  await cluster.succeed(`service create --name api --update-failure-action rollback ${SLEEPER}`);
  const { code, stderr } = await cluster.run(
    `service update ${FAILING_CHECK} --args 'sh -c "echo last words; exec sleep 600"' api`,
  );
  expect(stderr).toMatch(/error: revision 2 of api failed, and was rolled back: .*no database/);
  expect(code).toBe(1);
  expect(await cluster.api.getService("api")).toMatchObject({ state: "converged", running: 1 });
  expect((await cluster.succeed("service logs --previous --raw api")).stdout).toContain("last words");
});

it("goes on with a paused rollout when told to", async () => {
  const gate = aGate("resumed");
  await cluster.succeed(`service create --name slow --replicas 2 ${SLEEPER}`);
  expect(await cluster.run(`service update --update-deadline 1s ${gate.flags} slow`)).toMatchObject({ code: 1 });
  gate.open();
  await eventually(async () => expect(await cluster.api.getService("slow")).toMatchObject({ running: 2, upToDate: 1 }));
  await cluster.succeed("service update --detach --update-deadline 1m slow");
  await cluster.succeed("service resume slow");
  expect(await cluster.api.getService("slow")).toMatchObject({ upToDate: 2 });
});

it("fails when someone else's update overtakes it", async () => {
  const mine = cluster.start(`service create --name shared ${aGate("never").flags} ${SLEEPER}`);
  await mine.printed(/shared\.1 .* starting/);
  await cluster.succeed("service update --no-healthcheck shared");
  expect(await mine.result).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("revision 2 overtook revision 1"),
  });
});

it("says what a drain waits for and when the host is safe to reboot, and then rebalances", async () => {
  const own = await newCluster();
  await own.join("a");
  const marker = join(own.sandbox.folder, "ready-on-");
  writeFileSync(`${marker}a`, "");
  const check = `--health-cmd 'test -e ${marker}$NODE' --health-interval 100ms --health-start-period 1h`;
  await own.succeed(
    `service create --name web --replicas 2 -e NODE={{.Node.Hostname}} ${check} ${QUICK} --process -- sleep 600`,
  );
  await own.join("b");
  const nodes = async () => (await own.api.serviceTasks("web")).map(({ node }) => node).sort();

  const draining = own.start("node update --availability drain a");
  await draining.printed(/a: draining, web\.\d waits for its replacement/);
  writeFileSync(`${marker}b`, "");
  expect(await draining.result).toMatchObject({ code: 0, stderr: expect.stringContaining("safe to reboot") });
  expect(await nodes()).toEqual(["b", "b"]);

  await own.succeed("node update --availability active a");
  await own.succeed("service rebalance web");
  expect(await nodes()).toEqual(["a", "b"]);
});
