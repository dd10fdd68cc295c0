import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, it } from "vitest";
import { expectOneError, type TestCluster, useServer } from "./cluster.ts";

const newCluster = useServer();
let cluster: TestCluster;

beforeAll(async () => {
  cluster = await newCluster();
  await cluster.join("a");
});

function aFile(name: string, text: string): string {
  const path = join(cluster.sandbox.folder, name);
  writeFileSync(path, text);
  return path;
}

it("takes a stack through its life", async () => {
  const first = "- {name: first, command: [sleep, '600'], update: {monitor: 0s}}";
  const both = aFile("both", `- {name: second, command: [sleep, '600'], dependsOn: [{service: first}]}\n${first}`);
  expect((await cluster.succeed(`apply -f ${both} --name pair --dry-run`)).stdout).toContain("first: create");
  expect(await cluster.api.listStacks()).toEqual([]);

  await cluster.succeed(`apply -f ${both} --name pair`);
  expect(await cluster.table("stack ls")).toEqual([
    { NAME: "pair", SERVICES: "2", TASKS: "2/2", RELEASE: "1 succeeded", REASON: "" },
  ]);
  expect(await cluster.json("stack ps pair")).toMatchObject([{ state: "running" }, { state: "running" }]);

  const one = aFile("one", first);
  const kept = await cluster.succeed(`apply -f ${one} --name pair`);
  expect(kept).toMatchObject({ stdout: "first: no change\n", stderr: expect.stringContaining("also has second") });
  expect((await cluster.succeed(`apply -f ${one} --name pair --prune`)).stdout).toContain("second: remove");

  await cluster.succeed("stack rm pair");
  expect(await cluster.api.listServices()).toEqual([]);
  expectOneError(await cluster.run("stack ps pair"), 1, "no stack is named pair");
});

it("changes nothing when a file's conversion is applied after the file, from standard input", async () => {
  aFile("key.txt", "hush");
  const file = aFile(
    "compose.yaml",
    "name: shop\nservices:\n  web: {image: 'web:$TAG', secrets: [key], build: .}\nsecrets: {key: {file: key.txt}}",
  );
  const applied = await cluster.succeed(`apply -f ${file} --var TAG=2 --detach`);
  expect(applied.stdout).toBe("secret shop_key: create\nshop_web: create\n");
  expect(applied.stderr).toMatch(/^note: .*compose.yaml:3: services.web.build: is used only with --build/);

  const converted = await cluster.sandbox.run(["convert", file], { env: { TAG: "2" } });
  expect(converted.stderr).toContain("holds the secrets' contents");
  const again = await cluster.sandbox.run(["apply", "-f", "-", "--detach"], {
    env: cluster.env,
    stdin: converted.stdout,
  });
  expect(again).toMatchObject({ code: 0, stdout: "secret shop_key: no change\nshop_web: no change\n" });
});

it("warns before a conversion's configs take the place of a data volume", async () => {
  const file = aFile("data.yaml", "name: kept\nservices:\n  db: {image: a:1, volumes: [./state:/d]}");
  await cluster.succeed(`apply -f ${file} --detach`);
  mkdirSync(join(cluster.sandbox.folder, "state"));
  aFile("state/a", "1");
  const converted = aFile("converted.json", (await cluster.sandbox.run(["convert", file])).stdout);
  expect((await cluster.succeed(`apply -f ${converted} --dry-run`)).stderr).toContain(
    "in place of the volume kept_state-",
  );
  expect((await cluster.succeed(`apply -f ${file} --dry-run`)).stderr).not.toContain("in place of");
});

it("applies nothing of a file that has problems, and tells them all", async () => {
  const file = aFile(
    "bad.yaml",
    "name: bad\nservices:\n  good: {image: a}\n  web:\n    image: a\n    prots: []\n    user: [a]",
  );
  const { code, stderr } = await cluster.run(`apply -f ${file}`);
  expect(code).toBe(1);
  expect(stderr).toMatch(/^error: .*bad.yaml:6: .*did you mean ports\?\nerror: .*bad.yaml:7: .*must be text.*\n$/);
  expect(await cluster.api.listStacks()).not.toContainEqual(expect.objectContaining({ name: "bad" }));
});

it("finds a project's file, and keeps its data folder a volume once this machine has filled it", async () => {
  const script = `mkdir -p store/sub; cd store/sub
    echo 'services: {db: {image: "db:1", volumes: [./data:/d]}, web: {build: ., profiles: [web]}}' > ../compose.yaml
    muster apply --detach; mkdir ../data; echo 17 > ../data/PG_VERSION; muster apply --detach
    muster apply --profile web --dry-run; muster convert --profile web > converted`;
  const { code, stdout, stderr } = await cluster.sandbox.shell(script, { env: cluster.env }).result;
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/store_db: create.*store_db: no change.*store_web: create/s);
  expect(stderr).toContain("./data stays the named volume store_data-");
  const converted = JSON.parse(readFileSync(join(cluster.sandbox.folder, "store/sub/converted"), "utf8"));
  expect(converted).not.toHaveProperty("builds");
  expect(converted.notes.at(-2)).toContain('store_web is built by "muster apply"');
  expect(converted.notes.at(-1)).toMatch(/^store_web can't be built here, since there is no .*Dockerfile/);
  await cluster.succeed("stack rm store");
});
