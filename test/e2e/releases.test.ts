import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { eventually } from "../support/muster.ts";
import { type TestCluster, useServer } from "./cluster.ts";

const newCluster = useServer();
let cluster: TestCluster;
let files = 0;

beforeAll(async () => {
  cluster = await newCluster();
  await cluster.join("a");
});

const pathOf = (name: string) => join(cluster.sandbox.folder, name);
const linesIn = (name: string) => (existsSync(pathOf(name)) ? readFileSync(pathOf(name), "utf8").match(/.+/g) : []);

/** The command that applies these services, from a file of their own. */
function apply(stack: string, ...services: object[]): string {
  const path = pathOf(`stack-${++files}.json`);
  writeFileSync(path, JSON.stringify({ name: stack, services }));
  return `apply -f ${path}`;
}

/** Each of its tasks adds its version to a file named after the service, as it starts. */
const aServer = (name: string, version: number, more: object = {}) => ({
  name,
  command: ["sh", "-c", `echo $VERSION >>${pathOf(name)}; exec sleep 600`],
  env: { VERSION: `${version}` },
  update: { monitor: "0s" },
  ...more,
});

const aMigration = (name: string, version: number, script: string) => ({
  name,
  command: ["sh", "-c", script],
  env: { VERSION: `${version}` },
  restart: { condition: "none" },
});

const after = (service: string) => ({ dependsOn: [{ service, condition: "completed" }] });

it("lets only the winner of ten concurrent applies succeed", async () => {
  // No release can end before the gate opens, so all ten are under way at once.
  const gate = pathOf("gate");
  const applies = Array.from({ length: 10 }, (_, version) =>
    cluster.run(
      apply(
        "race",
        aMigration("race-migrate", version, `until [ -e ${gate} ]; do sleep 0.1; done`),
        aServer("race-web", version, after("race-migrate")),
      ),
    ),
  );
  await eventually(async () => expect((await cluster.api.getStack("race")).releases.at(-1)?.release).toBe(10), 90_000);
  writeFileSync(gate, "");
  const results = await Promise.all(applies);

  const winner = Number((await cluster.api.getService("race-web")).spec.env?.VERSION);
  expect(results.map(({ code }) => code)).toEqual(results.map((_, version) => (version === winner ? 0 : 1)));
  for (const [version, { stderr }] of results.entries()) {
    expect(stderr).toMatch(
      version === winner ? "Release 10 of race has succeeded." : /error: release \d of race was overtaken/,
    );
  }
  await eventually(() => expect(linesIn("race-web")).toEqual([`${winner}`]));
});

it("holds a release at its canary, and says so, until it is promoted", async () => {
  const release = (version: number) =>
    apply("bird", aServer("bird-web", version, { replicas: 3, update: { monitor: "0s", canary: 1 } }));
  await cluster.succeed(release(1));

  const held = await cluster.succeed(release(2));
  expect(held.stdout).toContain("updates 1 task, and holds the rest until it is promoted");
  expect(held.stderr).toMatch(/bird-web is held.*"muster service promote bird-web"/s);
  expect(await cluster.table("stack history bird")).toMatchObject([{ STATE: "succeeded" }, { STATE: "held" }]);
  await eventually(() => expect(linesIn("bird-web")).toEqual(["1", "1", "1", "2"]));

  await cluster.succeed("service promote bird-web");
  expect(await cluster.table("stack history bird")).toMatchObject([{ STATE: "succeeded" }, { STATE: "succeeded" }]);
  await eventually(() => expect(linesIn("bird-web")).toEqual(["1", "1", "1", "2", "2", "2"]));
});

it("shows what a rollback would do, and then does it without running the migration", async () => {
  for (const version of [1, 2]) {
    const migration = aMigration("undo-migrate", version, `echo $VERSION >>${pathOf("undo-migrate")}`);
    await cluster.succeed(apply("undo", migration, aServer("undo-web", version, after("undo-migrate"))));
  }
  const before = await cluster.api.getStack("undo");

  for (const [command, heading] of [
    ["stack rollback --dry-run undo", "This would roll undo back to release 1.\n"],
    ["service rollback --dry-run undo-web", "This would roll undo-web back to revision 1.\n"],
  ]) {
    const { stdout, stderr } = await cluster.succeed(command);
    expect(stderr).toContain(heading);
    expect(stdout).toMatch(/undo-web: update\n.*VERSION: "?2"? -> "?1"?\n.*1 task: undo-web.1 on a/);
    expect(stdout).not.toContain("will run");
  }
  expect(await cluster.api.getStack("undo")).toEqual(before);

  await cluster.succeed("stack rollback undo");
  expect(await cluster.table("stack history undo")).toMatchObject([
    { RELEASE: "1", STATE: "succeeded" },
    { RELEASE: "2", STATE: "succeeded" },
    { RELEASE: "3", STATE: "succeeded", CAUSE: expect.stringContaining("release 1") },
  ]);
  await eventually(() => expect(linesIn("undo-web")).toEqual(["1", "2", "1"]));
  expect(linesIn("undo-migrate")).toEqual(["1", "2"]);
});

it("retries a failed migration when the same file is applied again, and the web still waits", async () => {
  const script = `echo $VERSION >>${pathOf("retry-migrate")}; [ $VERSION = 1 ] || [ -e ${pathOf("mended")} ]`;
  const release = (version: number) =>
    apply("retry", aMigration("retry-migrate", version, script), aServer("retry-web", version, after("retry-migrate")));
  await cluster.succeed(release(1));

  const second = release(2);
  for (const attempts of [["2"], ["2", "2"]]) {
    const { code, stderr } = await cluster.run(second);
    expect(code).toBe(1);
    expect(stderr.match(/^error: .*/gm)).toEqual(["error: retry-migrate.1 has failed: it exited with code 1"]);
    expect(stderr).toMatch(/retry-web keeps its old tasks.*"muster stack rollback retry"/s);
    expect(stderr).not.toContain("muster service rollback");
    expect(linesIn("retry-migrate")).toEqual(["1", ...attempts]);
    expect(linesIn("retry-web")).toEqual(["1"]);
  }

  writeFileSync(pathOf("mended"), "");
  const { stderr } = await cluster.succeed(second);
  expect(stderr).toMatch(/retry-web +1\/1 running +converged\nRelease 4 of retry has succeeded.\n$/);
  expect(linesIn("retry-migrate")).toEqual(["1", "2", "2", "2"]);
  await eventually(() => expect(linesIn("retry-web")).toEqual(["1", "2"]));
});
