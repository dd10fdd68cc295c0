import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { eventually } from "../support/muster.ts";
import { expectOneError, QUICK, SLEEPER, type TestCluster, useServer } from "./cluster.ts";
import { isAlive } from "./processes.ts";

const newCluster = useServer();
let cluster: TestCluster;

beforeAll(async () => {
  cluster = await newCluster();
  await Promise.all([cluster.join("a", "--label", "zone=east"), cluster.join("b")]);
});

const taskIds = async (service: string) => (await cluster.api.serviceTasks(service)).map((task) => task.id);

it("takes a service through its life, and returns from each change only once it has happened", async () => {
  const log = join(cluster.sandbox.folder, "starts");
  const starts = () =>
    readFileSync(log, "utf8")
      .trim()
      .split("\n")
      .map((line) => line.split(" "));
  const script = `echo $$ $WORD >> ${log}; exec sleep 600`;

  const created = await cluster.succeed(
    `service create --name web --replicas 2 -e WORD=one ${QUICK} --process -- sh -c '${script}'`,
  );
  expect(created.stdout).toBe("web\n");
  expect(created.stderr).toMatch(/web: 2\/2 running, converged\n$/);
  expect(await cluster.table("service ps web")).toMatchObject([
    { NAME: "web.1", STATE: "running" },
    { NAME: "web.2", STATE: "running" },
  ]);

  await cluster.succeed("service scale web=1");
  expect(await cluster.api.serviceTasks("web")).toMatchObject([{ state: "running" }]);

  await cluster.succeed("service update --env-add WORD=two web");
  await eventually(() => expect(starts().map(([, word]) => word)).toEqual(["one", "one", "two"]));

  const before = await taskIds("web");
  expect((await cluster.succeed("service update --env-add WORD=two web")).stderr).toContain("Nothing changed");
  expect(await taskIds("web")).toEqual(before);

  await cluster.succeed("service restart web");
  await cluster.succeed("service update --force web");
  await eventually(() => expect(starts()).toHaveLength(5));
  expect(await cluster.json("service inspect web")).toEqual(await cluster.api.getService("web"));

  await cluster.succeed("service rm web");
  await eventually(() => expect(starts().filter(([pid]) => isAlive({ pid: Number(pid) }))).toEqual([]));
});

it("gives everything after the image to the container", async () => {
  await cluster.succeed("service create -d --name=args nginx:1 --detach -e X --help -- --url");
  expect((await cluster.api.getService("args")).spec).toMatchObject({
    image: "nginx:1",
    command: ["--detach", "-e", "X", "--help", "--", "--url"],
  });
});

it("loses no change when several updates race", async () => {
  await cluster.api.createService({ name: "raced", image: "nginx", replicas: 0 });
  await Promise.all(["A", "B", "C"].map((name) => cluster.succeed(`service update -d --env-add ${name}=1 raced`)));
  expect((await cluster.api.getService("raced")).spec.env).toEqual({ A: "1", B: "1", C: "1" });
});

it("names the nodes that a global service isn't on", async () => {
  const { stderr } = await cluster.succeed(
    `service create --name east --mode global --constraint node.labels.zone==east ${SLEEPER}`,
  );
  expect(stderr).toMatch(/east isn't on these nodes:\n {2}b +.*zone/);
  expect(await cluster.table("service explain east")).toMatchObject([
    { NODE: "a", PLACED: "yes" },
    { NODE: "b", PLACED: "no", REASON: expect.stringContaining("zone") },
  ]);
  expect(await cluster.json("service explain east")).toEqual(await cluster.api.explainService("east"));
});

it("fails with the reasons when no node is eligible, and the service starts once one is", async () => {
  const { code, stderr } = await cluster.run(`service create --name gpu --constraint node.labels.gpu==yes ${SLEEPER}`);
  expect(code).toBe(1);
  expect(stderr).toMatch(/error: gpu is blocked: .*\n.*\n {2}a +.*gpu.*\n {2}b +.*gpu.*\nThe service stays/);

  await cluster.succeed("node update --label-add gpu=yes b");
  await eventually(async () =>
    expect(await cluster.api.serviceTasks("gpu")).toMatchObject([{ node: "b", state: "running" }]),
  );
});

it("gives up after --timeout, with the cause", async () => {
  const { code, stderr } = await cluster.run(
    "service create --name broken --timeout 2s --process -- /nonexistent/program",
  );
  expect(code).toBe(1);
  expect(stderr).toMatch(/error: broken didn't converge within 2s: .*\/nonexistent\/program/);
  await cluster.api.removeService("broken");
});

it("goes on past a name that it can't act on", async () => {
  await cluster.api.createService({ name: "spare", image: "nginx", replicas: 0 });
  expect(await cluster.run("service rm missing spare")).toMatchObject({
    code: 1,
    stdout: "spare\n",
    stderr: expect.stringMatching(/^error: there is no service missing.*\n$/),
  });
});

it("refuses a name that is taken", async () => {
  await cluster.api.createService({ name: "taken", image: "nginx", replicas: 0 });
  expectOneError(await cluster.run("service create --name taken nginx"), 1, "already exists");
});

it("follows events as one JSON object a line, and stops quietly when its reader goes", async () => {
  const events = cluster.start("events --follow --json --service watched --type service");
  await cluster.api.createService({ name: "watched", image: "nginx", replicas: 0 });
  await events.printed(/service\.created/);
  await cluster.api.removeService("watched");
  await events.printed(/service\.removed.*\n/);

  const expected = await cluster.api.listEvents({ service: "watched", type: "service" });
  expect(
    events.stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  ).toEqual(expected);
  expect(await cluster.json("events --service watched --type service --limit 1")).toEqual(expected.slice(-1));

  events.child.stdout.destroy();
  await cluster.api.createService({ name: "watched", image: "nginx", replicas: 0 });
  expect(await events.result).toMatchObject({ code: 0, stderr: "" });
});

it("shows a config again, and refuses a service whose config is missing", async () => {
  const file = join(cluster.sandbox.folder, "site.conf");
  writeFileSync(file, "a:\n\tb\n");
  await cluster.succeed(`config create site ${file}`);
  const [again, text, missing] = await Promise.all([
    cluster.succeed(`config create site ${file}`),
    cluster.succeed("config inspect --pretty site"),
    cluster.run("service create --name web --config absent nginx"),
  ]);
  expect(again.stderr).toContain("Nothing changed");
  expect(text.stdout).toBe("a:\n\tb\n");
  expectOneError(missing, 2, /configs\[0\].*absent/);
  await cluster.succeed("config rm site");
  expect(await cluster.api.listValues("config")).toEqual([]);
});
