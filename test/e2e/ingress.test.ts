import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { FakeNode } from "../browser/fake-node.ts";
import { MISDIRECTED, NO_CA, PROXY_NODE } from "../browser/proxy-node.ts";
import { PrivateCa } from "../support/certificates.ts";
import { expectOneError, parseTable, QUICK, type TestCluster, useServer } from "./cluster.ts";

const newCluster = useServer();

const ENABLE = `ingress enable --acme-directory ${NO_CA}`;

async function withNode(cluster: TestCluster, behaviour = PROXY_NODE): Promise<FakeNode> {
  const node = new FakeNode(cluster.api, "a", behaviour);
  onTestFinished(() => node.fallSilent());
  return node.join((await cluster.api.createToken({ role: "join" })).token);
}

it("enable keeps the settings that aren't given, and resets those that are empty", async () => {
  const cluster = await newCluster();
  const { cert, key } = new PrivateCa(join(cluster.sandbox.folder, "ca"));
  const constraints = async () => (await cluster.api.getService("muster-ingress")).spec.constraints;
  expectOneError(await cluster.run(`${ENABLE} --acme-ca ${key}`), 1, "holds no certificate");
  expectOneError(await cluster.run(`${ENABLE} --email nobody`), 2, "email");

  const first = await cluster.succeed(`${ENABLE} -d --email a@example.com --acme-ca ${cert} --constraint node.name==a`);
  expect(first).toMatchObject({ stdout: "muster-ingress\n", stderr: expect.stringContaining("no node has a proxy") });
  await cluster.succeed(`${ENABLE} -d --image traefik:v3.6`);
  expect(await cluster.api.ingress.get()).toMatchObject({ email: "a@example.com", image: "traefik:v3.6" });
  expect(await constraints()).toEqual(["node.name==a"]);

  await cluster.succeed(`${ENABLE} -d --email '' --acme-ca '' --constraint ''`);
  expect(await cluster.api.ingress.get()).toMatchObject({ email: null, acmeDirectory: NO_CA });
  expect(await constraints()).toBeUndefined();
});

it("a service's domains are changed by flags, and wait for an ingress that is off", async () => {
  const cluster = await newCluster();
  const created = await cluster.succeed("service create -d --name web --domain Shop.example:8080/api nginx");
  expect(created.stdout).toBe("web\n");
  expect(created.stderr).toMatch(/^https:\/\/shop.example\/api +web +pending: the ingress is off/m);

  const plan = await cluster.succeed("service update --dry-run --domain shop.example:81/api web");
  expect(plan.stdout).toContain("- domain: shop.example:8080/api\n  + domain: shop.example:81/api\n  no task restarts");
  expectOneError(await cluster.run("service update --domain-rm shop.example web"), 1, "it has shop.example/api");
  expectOneError(await cluster.run("service update --domain a.example --domain-certificate own web"), 2, "own");
  expect(await cluster.json("ingress ls")).toMatchObject([{ url: "https://shop.example/api", state: "pending" }]);
  expect((await cluster.succeed("ingress ls")).stderr).toContain("muster ingress enable");

  const removed = await cluster.succeed("service update -d --domain-rm shop.example/api web");
  expect(removed).toMatchObject({ stdout: "web\n", stderr: "" });
});

it("says where DNS should point, how each domain stands, and what a drain stops", async () => {
  const cluster = await newCluster();
  await withNode(cluster);
  expect((await cluster.succeed(ENABLE)).stderr).toMatch(/DNS records.*\n +a +192\.0\.2\.1\n.*--domain/s);

  const domains = "--domain shop.example --domain wrong.example --domain slow.example";
  const { stderr } = await cluster.succeed(`service create --name web -p 80 ${QUICK} ${domains} nginx`);
  expect(stderr).toMatch(/^https:\/\/shop.example +web$/m);
  expect(stderr).toMatch(/^https:\/\/slow.example +web +pending: its certificate is being ordered$/m);
  expect(await cluster.table("ingress ls")).toMatchObject([
    { DOMAIN: "shop.example", SERVICE: "web", TASKS: "1", EXPIRES: "in 90d", STATE: "ready", REASON: "" },
    { DOMAIN: "slow.example", EXPIRES: "-", STATE: "pending" },
    { DOMAIN: "wrong.example", STATE: "failing", REASON: expect.stringContaining(MISDIRECTED) },
  ]);

  expect((await cluster.succeed("node update -d --availability drain a")).stderr).toContain("out of DNS");
});

it("apply ends with its own URLs, after what the ingress says of its labels", async () => {
  const cluster = await newCluster();
  await cluster.succeed(`${ENABLE} -d`);
  await cluster.succeed("service create -d --name other --domain other.example nginx");
  const file = join(cluster.sandbox.folder, "compose.yaml");
  const labels = { "traefik.enable": "true", "traefik.http.routers.r.rule": "Host(`other.example`)" };
  const web = { image: "nginx", labels, "x-muster": { domains: ["shop.example"] } };
  writeFileSync(file, JSON.stringify({ name: "shop", services: { web } }));

  const { stdout, stderr } = await cluster.succeed(`apply -d --json -f ${file}`);
  expect(JSON.parse(stdout).services).toMatchObject([{ name: "shop_web" }]);
  expect(stderr).toMatch(
    /Traefik's routes to shop_web: .*other\.example.*\nhttps:\/\/shop.example +shop_web +failing/s,
  );
  expect(stderr).not.toContain("https://other.example");
  const listed = await cluster.succeed("ingress ls");
  expect(parseTable(listed.stdout)).toHaveLength(2);
  expect(listed.stderr).toMatch(/no node runs a proxy.*\n.*Traefik's routes to shop_web/);
});

it("disable waits until the proxies have stopped", async () => {
  const cluster = await newCluster();
  const node = await withNode(cluster);
  await cluster.succeed(ENABLE);
  await cluster.succeed("ingress disable");
  expect(await cluster.api.listTasks()).toEqual([]);

  await cluster.succeed(ENABLE);
  node.fallSilent();
  expectOneError(await cluster.run("ingress disable --timeout 1s"), 1, "a proxy is still stopping on a");
  expect((await cluster.succeed("ingress disable -d")).stderr).toContain("The ingress is off");
});

it("removing the proxies' service warns, and disable doesn't wait for a user's own of that name", async () => {
  const cluster = await newCluster();
  await withNode(cluster);
  await cluster.succeed(ENABLE);
  expect((await cluster.succeed("service rm muster-ingress")).stderr).toContain("turned the ingress off");
  await cluster.succeed("service create --name muster-ingress --mode global nginx");
  expect((await cluster.succeed("ingress disable --timeout 5s")).stderr).toContain("The ingress is off");
  expect((await cluster.succeed("service rm muster-ingress")).stderr).not.toContain("ingress off");
});

it("turning the network off says how the domains then stand", async () => {
  const cluster = await newCluster();
  await cluster.succeed("service create -d --name web --replicas 0 --domain shop.example nginx");
  await cluster.succeed("cluster update -d --network wireguard");
  expect((await cluster.succeed("cluster update --network off")).stderr).toMatch(
    /https:\/\/shop.example +web +pending/,
  );
});
