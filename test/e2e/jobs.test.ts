import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { type TestCluster, useServer } from "./cluster.ts";

const newCluster = useServer();
let cluster: TestCluster;

beforeAll(async () => {
  cluster = await newCluster();
  await cluster.join("a");
});

function aCounter(name: string) {
  const file = join(cluster.sandbox.folder, name);
  return { count: `echo >> ${file}`, read: () => readFileSync(file).length };
}

it("returns when a job has completed, and runs it again on restart", async () => {
  const runs = aCounter("twice");
  await cluster.succeed(`service create --name twice --mode job --replicas 2 --process -- sh -c '${runs.count}'`);
  expect(runs.read()).toBe(2);
  expect(await cluster.table("service ls")).toMatchObject([{ MODE: "job", REPLICAS: "2/2 completed" }]);
  await cluster.succeed("service restart twice");
  expect(runs.read()).toBe(4);
});

it("exits with a failed job's own code, after its retries", async () => {
  const runs = aCounter("failing");
  const { code, stderr } = await cluster.run(
    `service create --name failing --mode job --restart-max-attempts 1 --process -- sh -c '${runs.count}; exit 7'`,
  );
  expect(stderr).toContain("error: failing failed with exit code 7");
  expect({ code, runs: runs.read() }).toEqual({ code: 7, runs: 2 });
});

it("says when a scheduled job will run, and runs it now on restart", async () => {
  const runs = aCounter("yearly");
  const { stderr } = await cluster.succeed(
    `service create --name yearly --mode job --schedule '0 9 1 7 *' --time-zone Asia/Tokyo --process -- sh -c '${runs.count}'`,
  );
  expect(stderr).toMatch(/^yearly next runs at \d{4}-07-01T00:00:00/);
  await cluster.succeed("service restart yearly");
  expect(runs.read()).toBe(1);
});
