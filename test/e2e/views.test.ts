import { expect, it } from "vitest";
import type { Node } from "../../schemas/api/node.ts";
import { eventually } from "../support/muster.ts";
import { parseTable, SLEEPER, type TestCluster, useServer } from "./cluster.ts";

const newCluster = useServer();

interface Expected {
  nodes: Record<string, string>;
  /** `service@node state` */
  tasks: string[];
  replicas: Record<string, string>;
}

/** These move with heartbeats and connections, whatever state a node is in. */
const steadyPart = (nodes: unknown) =>
  (nodes as Node[]).map((node) => ({ ...node, lastSeen: "", address: "", doorbell: false }));

/** Waits for the API to show a state, then checks that every other view shows it too. Returns the warnings. */
async function expectEveryView(cluster: TestCluster, expected: Expected): Promise<string> {
  const { api } = cluster;
  const { nodes, tasks, services } = await eventually(async () => {
    const [nodes, tasks, services] = await Promise.all([api.listNodes(), api.listTasks(), api.listServices()]);
    expect({
      nodes: Object.fromEntries(nodes.map((node) => [node.name, node.status])),
      tasks: tasks.map((task) => `${task.service}@${task.node ?? "-"} ${task.state}`),
      replicas: Object.fromEntries(services.map(({ name, running, desired }) => [name, `${running}/${desired}`])),
    }).toEqual(expected);
    expect(services.map((service) => service.state)).not.toContain("converging");
    return { nodes, tasks, services };
  });

  const running = tasks.filter((task) => task.state === "running");
  for (const node of nodes) expect(node.running).toBe(running.filter((task) => task.node === node.name).length);
  for (const { name, running: count } of services)
    expect(count).toBe(running.filter((task) => task.service === name).length);
  for (const [status, count] of Object.entries((await api.getCluster()).nodes)) {
    expect(count).toBe(nodes.filter((node) => node.status === status).length);
  }

  expect(steadyPart(await cluster.json("node ls"))).toEqual(steadyPart(nodes));
  expect(await cluster.json("service ps")).toEqual(tasks);
  expect(await cluster.json("service ls")).toEqual(services);

  expect(await cluster.table("node ls")).toMatchObject(
    nodes.map((node) => ({ NAME: node.name, STATUS: node.status, RUNNING: `${node.running}/${node.tasks}` })),
  );
  expect(await cluster.table("node ps")).toMatchObject(
    tasks.map((task) => ({ ID: task.id, NODE: task.node ?? "-", STATE: task.state, REASON: task.reason })),
  );
  const { stdout, stderr } = await cluster.succeed("service ls");
  expect(parseTable(stdout)).toMatchObject(
    services.map(({ name, state, lost }) => ({
      NAME: name,
      STATE: state,
      REPLICAS: `${expected.replicas[name]}${lost > 0 ? ` (${lost} lost)` : ""}`,
    })),
  );
  return stderr;
}

it("shows the same in the API, tables, JSON and counts as nodes fall silent, return, leave and are removed", async () => {
  // Lost tasks stay until the test shortens pruneAfter, so no state can pass while it is being read.
  const cluster = await newCluster({ downAfter: "3s", pruneAfter: "1h" });
  const [, b, c] = await Promise.all([cluster.join("a"), cluster.join("b"), cluster.join("c")]);
  await cluster.succeed(`service create --name web --mode global ${SLEEPER}`);
  await cluster.succeed(`service create --name db --constraint node.name==b ${SLEEPER}`);
  const healthy = {
    nodes: { a: "ready", b: "ready", c: "ready" },
    tasks: ["db@b running", "web@a running", "web@b running", "web@c running"],
    replicas: { db: "1/1", web: "3/3" },
  };
  expect(await expectEveryView(cluster, healthy)).toBe("");

  await b.run.stop();
  const silent = { nodes: { a: "ready", b: "down", c: "ready" }, replicas: { db: "0/1", web: "2/2" } };
  const lost = ["db@- pending", "db@b lost", "web@a running", "web@b lost", "web@c running"];
  expect(await expectEveryView(cluster, { ...silent, tasks: lost })).toContain("1 node is down");

  await cluster.succeed("cluster update --prune-after 1s");
  const pruned = ["db@- pending", "web@a running", "web@c running"];
  expect(await expectEveryView(cluster, { ...silent, tasks: pruned })).toContain("1 node is down");

  await cluster.join("b");
  expect(await expectEveryView(cluster, healthy)).toBe("");

  await cluster.succeed(`agent leave --data ${c.data}`);
  await cluster.succeed("node rm --force b");
  await expectEveryView(cluster, {
    nodes: { a: "ready", c: "left" },
    tasks: ["db@- pending", "web@a running"],
    replicas: { db: "0/1", web: "1/1" },
  });
});

it("says in every list when the brake is on", async () => {
  const cluster = await newCluster({ downAfter: "2s" });
  const agents = await Promise.all(["a", "b", "c"].map((name) => cluster.join(name)));
  await Promise.all(agents.map((agent) => agent.run.stop()));
  await eventually(async () => expect((await cluster.api.getCluster()).brake).not.toBeNull());

  for (const list of ["service ls", "service ps", "node ls", "node ps", "cluster ls"]) {
    const { stdout, stderr } = await cluster.succeed(`${list} --json`);
    expect(JSON.parse(stdout)).toBeInstanceOf(Array);
    expect(stderr).toContain(`the brake is on in cluster ${cluster.name}`);
  }
});

it.each([-3, 3])("gives ages by the control plane's clock when the client's is %i hours off", async (hours) => {
  const cluster = await newCluster();
  await cluster.api.createToken({ role: "read", expiresIn: "90m" });
  const skew = `const { now } = Date; Date.now = () => now() + ${hours * 3_600_000};`;
  cluster.env.NODE_OPTIONS = `--import=data:text/javascript,${encodeURIComponent(skew)}`;
  expect(await cluster.table("token ls")).toMatchObject([
    { CREATED: expect.stringMatching(/^\d+[sm] ago$/), EXPIRES: "in 1h" },
  ]);
});
