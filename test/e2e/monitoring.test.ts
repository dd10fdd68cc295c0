import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { eventually, Sandbox } from "../support/muster.ts";
import { expectOneError, SLEEPER, TestCluster } from "./cluster.ts";
import { freeAddress } from "./processes.ts";
import { itWith } from "./programs.ts";

const sandbox = new Sandbox();
let cluster: TestCluster;

beforeAll(async () => {
  cluster = new TestCluster(sandbox, await sandbox.startServer());
  await Promise.all([cluster.join("a"), cluster.join("b")]);
  await cluster.succeed(`service create --name web --mode global ${SLEEPER}`);
});
afterAll(() => sandbox.dispose());

it("says on one screen whether anything is wrong, and exits with 1 if it is", async () => {
  expect((await cluster.succeed("status")).stdout).toMatch(
    /is healthy\n\nNodes +2 ready\nServices +1 converged\nTasks +2 running\n$/,
  );

  await cluster.api.createService({ name: "gpu", command: ["true"], constraints: ["node.labels.gpu==yes"] });
  onTestFinished(() => cluster.api.removeService("gpu"));
  const [text, json] = await Promise.all([cluster.run("status"), cluster.run("status --json")]);
  expect(text).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/has 1 problem\n {2}service gpu runs 0 of 1 tasks +.*gpu/),
  });
  expect(json.code).toBe(1);
  // The forecast moves as doorbells open.
  expect(JSON.parse(json.stdout)).toEqual({ ...(await cluster.api.getStatus()), forecast: expect.any(Object) });
});

it("filters tasks, and reads a list that is longer than a page", async () => {
  await cluster.api.createService({ name: "many", image: "nginx", replicas: 2_100 });
  onTestFinished(() => cluster.api.removeService("many"));
  const [all, onB, running, misspelt] = await Promise.all([
    cluster.json("task ls"),
    cluster.table("service ps web --node b"),
    cluster.table("task ls --state running"),
    cluster.run("service ps wbe"),
  ]);
  expect(all).toEqual(await cluster.api.listTasks());
  expect(all).toHaveLength(2_102);
  expect(onB).toMatchObject([{ NAME: "web.b" }]);
  expect(running).toMatchObject([{ NAME: "web.a" }, { NAME: "web.b" }]);
  expectOneError(misspelt, 1, "there is no service wbe");
});

it("watches a list, and says so while it has lost the control plane", async () => {
  const watching = cluster.start("service ls --watch");
  await watching.printed(/NAME/);
  await cluster.api.createService({ name: "first", image: "nginx", replicas: 0 });
  await watching.printed(/first/);

  await cluster.server.run.stop("SIGKILL");
  await watching.printed(/lost the control plane/);
  await sandbox.startServer({ listen: new URL(cluster.server.url).host });
  await watching.printed(/is back/);
  await cluster.api.removeService("first");
  await watching.printed(/\n\nNAME.*\nweb .*\n\n$/);
});

itWith(
  ["promtool", "prometheus"],
  "serves metrics that promtool accepts and Prometheus scrapes with a read token",
  async () => {
    const { token } = await cluster.api.createToken({ role: "read" });
    const path = `/v1/clusters/${cluster.name}/metrics`;
    const response = await fetch(cluster.server.url + path, { headers: { authorization: `Bearer ${token}` } });
    const lint = spawnSync("promtool", ["check", "metrics"], { input: await response.text(), encoding: "utf8" });
    expect(lint).toMatchObject({ status: 0, stdout: "", stderr: "" });

    const address = await startPrometheus({
      job_name: "muster",
      scrape_interval: "500ms",
      metrics_path: path,
      authorization: { credentials: token },
      static_configs: [{ targets: [new URL(cluster.server.url).host] }],
    });
    async function query(expression: string) {
      const answer = await fetch(`http://${address}/api/v1/query?query=${encodeURIComponent(expression)}`);
      const { data } = (await answer.json()) as { data: { result: { value: [number, string] }[] } };
      return data.result.map(({ value }) => Number(value[1]));
    }
    await eventually(async () => expect(await query('muster_service_running{service="web"}')).toEqual([2]));
    expect(await query('muster_nodes{status="ready"}')).toEqual([2]);
  },
);

async function startPrometheus(job: object): Promise<string> {
  const { folder } = sandbox;
  const config = join(folder, "prometheus.yml");
  writeFileSync(config, JSON.stringify({ scrape_configs: [job] }));
  const address = await freeAddress();
  const flags = [`--config.file=${config}`, `--storage.tsdb.path=${folder}/tsdb`, `--web.listen-address=${address}`];
  const prometheus = spawn("prometheus", flags, { stdio: "ignore" });
  const exited = once(prometheus, "exit");
  onTestFinished(async () => {
    prometheus.kill("SIGKILL");
    await exited;
  });
  return address;
}
