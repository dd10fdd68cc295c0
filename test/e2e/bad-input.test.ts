import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { quote } from "shlex";
import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import { expectOneError, type TestCluster, useServer } from "./cluster.ts";
import { freeAddress } from "./processes.ts";

const newCluster = useServer();
let cluster: TestCluster;

beforeAll(async () => {
  cluster = await newCluster();
});

describe("wrong usage", () => {
  it.each([
    ["servce ls", "did you mean service?"],
    ["service ls --jsn", "unknown option '--jsn'"],
    ["service create nginx --name web", "--name is required"],
    ["service create --name web -p 80:http nginx", "--publish"],
    ["service create --name 'no spaces' nginx", "name: must"],
    ["service create --name web --constraint zone=a nginx", "constraints[0]"],
    ["service update web", "nothing to change"],
    ["service scale web", "SERVICE=REPLICAS"],
    ["cluster update --down-after 10", "a duration with a unit"],
    ["token create --role node", "one of admin, deploy, read, join"],
    ["server --listen nowhere", "HOST:PORT"],
    ["node ls --url muster", "is not a URL"],
  ])("muster %s is one line and exit status 2", async (line, message) => {
    expectOneError(await cluster.run(line), 2, message);
    expect(await cluster.api.listServices()).toEqual([]);
  });

  it.each([
    ["--replicas 100001", `replicas: must be at most ${LIMITS.replicas}`],
    ["--replicas-max-per-node 100001", `maxReplicasPerNode: must be at most ${LIMITS.tasksPerNode}`],
    ["--update-parallelism 100001", `update.parallelism: must be at most ${LIMITS.replicas}`],
    ["--update-max-failure-ratio 2", "update.maxFailureRatio: must be at most 1"],
    ["--limit-cpu 0.0001", "resources.limits.cpus: must be at least 0.01"],
    ["--limit-memory 1M", "resources.limits.memoryBytes: must be at least 6 MiB"],
    ["--reserve-memory 99P", "resources.reservations.memoryBytes: must be at most 1 PiB"],
  ])("says the limit of %s, once", async (flag, message) => {
    const { code, stderr } = await cluster.run(`service create --name web ${flag} nginx`);
    expect([code, stderr]).toEqual([2, `error: ${message}\n`]);
  });

  it.each([
    ["scale a=2 nosuch=3", 1, "nosuch"],
    ["scale a=2 everywhere=3", 2, "everywhere is a global service"],
    ["scale a=2 a=100001", 2, `at most ${LIMITS.replicas}`],
    ["restart a nosuch", 1, "nosuch"],
  ])("changes no service in muster service %s", async (line, code, message) => {
    const cluster = await newCluster();
    const { version } = await cluster.api.createService({ name: "a", image: "nginx" });
    await cluster.api.createService({ name: "everywhere", mode: "global", image: "nginx" });
    expectOneError(await cluster.run(`service ${line} --detach`), code, message);
    expect(await cluster.api.getService("a")).toMatchObject({ version });
  });

  it("is a command group alone, but not a request for help", async () => {
    expect(await cluster.run("service")).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining("Usage:"),
    });
    expect((await cluster.succeed("--help")).stdout).toMatch(/^ {2}agent +Join/m);
    expect((await cluster.succeed("agent --help")).stdout).toContain("--allow-process");
  });
});

describe("a control plane that isn't there", () => {
  it("is one line when nothing listens", async () => {
    const url = `http://${await freeAddress()}`;
    for (const line of ["service ls", "events --follow"]) {
      expectOneError(await cluster.run(`${line} --url ${url}`), 1, `can't reach ${url}: connect ECONNREFUSED`);
    }
  });

  it("is one line when something else answers", async () => {
    const other = createServer((_request, response) => response.end("<html>")).listen(0, "127.0.0.1");
    onTestFinished(() => void other.close());
    await once(other, "listening");
    const { port } = other.address() as AddressInfo;
    expectOneError(await cluster.run(`node ls --url http://127.0.0.1:${port}`), 1, "not as Muster does");
  });
});

it("lets no text from a user, node or server act on the terminal", async () => {
  const hostile = "x\x1b]0;title\x07\x9b2J\u202e\r\nforged";
  const cluster = await newCluster();
  await cluster.join("a");
  await cluster.api.updateNode("a", { addLabels: { note: hostile } });
  await cluster.api.createService({ name: "crash", command: [`/${hostile}`], restart: { condition: "none" } });

  const lines = [
    `service create --name picky --constraint ${quote(`node.labels.note!=${hostile}`)} --process -- true`,
    "service ls",
    "service ps",
    "service explain picky",
    "service inspect crash",
    "node inspect a",
    `service ls ${quote(`--${hostile}`)}`,
  ];
  for (const line of lines) {
    const { stdout, stderr } = await cluster.run(line);
    expect(stdout + stderr, line).toContain("\\u001b");
    expect(stdout + stderr, line).not.toMatch(/(?!\n)[\p{Cc}\p{Bidi_Control}]|^forged/mu);
  }
  expect(await cluster.json("node inspect a")).toMatchObject({ labels: { note: hostile } });
});
