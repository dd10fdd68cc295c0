// The discovery routes, as real Traefik and real Prometheus read them.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import { OPTIONS, type Shape } from "../../worker/core/discovery/traefik/options.ts";
import { eventually } from "../support/muster.ts";
import { type TestCluster, useServer } from "./cluster.ts";
import { freeAddress } from "./processes.ts";
import { itWith } from "./programs.ts";

const aCluster = useServer();

const ECHO = `require("http").createServer((request, response) => {
  response.setHeader("content-type", "text/plain; version=0.0.4");
  response.end(request.url === "/numbers" ? "answer 42\\n" : request.url);
}).listen(process.env.MUSTER_PORT_http)`;

const echo = (name: string, labels: Record<string, string>, replicas = 1) => ({
  name,
  labels,
  replicas,
  command: [process.execPath, "-e", ECHO],
  ports: [{ name: "http" }],
});

/** Gives what the program has printed so far. */
function launch(program: string, flags: string[]): () => string {
  const child = spawn(program, flags, { env: { PATH: process.env.PATH } });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
  });
  return () => output;
}

async function sourceOf({ api, server, name }: TestCluster, route: string) {
  const { token } = await api.createToken({ role: "read" });
  return { url: `${server.url}/v1/clusters/${name}/discovery/${route}`, token };
}

async function startTraefik(cluster: TestCluster) {
  const { url, token } = await sourceOf(cluster, "traefik");
  const [web, own] = [await freeAddress(), await freeAddress()];
  const output = launch("traefik", [
    "--global.checkNewVersion=false",
    "--global.sendAnonymousUsage=false",
    "--api.insecure",
    `--entryPoints.traefik.address=${own}`,
    `--entryPoints.web.address=${web}`,
    `--providers.http.endpoint=${url}`,
    `--providers.http.headers.authorization=Bearer ${token}`,
    "--providers.http.pollInterval=100ms",
    "--providers.providersThrottleDuration=10ms",
  ]);
  return {
    output,
    fetch: (path: string) => fetch(`http://${web}${path}`),
    understood: async () => (await fetch(`http://${own}/api/rawdata`)).json(),
  };
}

itWith(
  ["traefik"],
  "Traefik routes by labels, whatever other services' labels say, until the service goes",
  async () => {
    const cluster = await aCluster();
    await cluster.join("a");
    const router = "traefik.http.routers.shop";
    const enabled = { "traefik.enable": "true" };
    await cluster.api.createService(
      echo("shop", {
        ...enabled,
        [`${router}.rule`]: "PathPrefix(`/shop`)",
        [`${router}.middlewares`]: "__proto__, mark",
        "traefik.http.middlewares.__proto__.stripprefix.prefixes": "/other,/shop",
        "traefik.http.middlewares.mark.headers.customresponseheaders.X-Mark": 'a "b", {c}: #d',
      }),
    );
    await cluster.api.createService(echo("thief", { ...enabled, [`${router}.rule`]: "PathPrefix(`/`)" }, 0));
    await cluster.api.createService(echo("typo", { ...enabled, "traefik.http.routers.typo.priorty": "1" }, 0));
    await cluster.api.createService(echo("idle", { ...enabled, "traefik.http.routers.idle.rule": "Path(`/idle`)" }, 0));
    const traefik = await startTraefik(cluster);

    await eventually(async () =>
      expect(await (await traefik.fetch("/shop/cart")).text(), traefik.output()).toBe("/cart"),
    );
    expect((await traefik.fetch("/shop")).headers.get("x-mark")).toBe('a "b", {c}: #d');
    expect((await traefik.fetch("/idle")).status).toBe(503);
    expect((await traefik.fetch("/else")).status).toBe(404);

    for (const name of ["thief", "idle", "shop"]) await cluster.api.removeService(name);
    await eventually(async () => expect((await traefik.fetch("/shop")).status).toBe(404));
  },
);

it("apply warns of a label that Traefik would refuse", async () => {
  const labels = ["traefik.enable=true", "traefik.http.routers.web.priorty=1"];
  const file = JSON.stringify({ services: { web: { image: "web", labels } } });
  const { stderr } = await (await aCluster()).succeed("apply --name shop --detach -f -", file);
  expect(stderr).toContain("Traefik's routes to shop_web: left out: traefik.http.routers.web.priorty isn't an option");
});

/** A label for every option, and each switch alone. Nothing in them names a host. */
function* everyLabel(key: string, shape: Shape): Generator<[string, string]> {
  const samples = { text: "", flag: "True", integer: "+7", duration: "1m1.5s", port: "80", anything: "a,b" };
  if (shape.kind === "group") {
    if (shape.isSwitch) yield [key, "true"];
    for (const [name, field] of Object.entries(shape.fields)) yield* everyLabel(`${key}.${name.toLowerCase()}`, field);
  } else if (shape.kind === "named") yield* everyLabel(`${key}.NAME`, shape.of);
  else if (shape.kind !== "list") yield [key, samples[shape.kind]];
  else if (shape.of.kind === "text") yield* [[key, "a, b"] as [string, string], [key, ""] as [string, string]];
  else yield* everyLabel(`${key}[0]`, shape.of);
}

itWith(["traefik"], "Traefik accepts every option that Muster lets through", async () => {
  const cluster = await aCluster();
  const samples = [
    ...everyLabel("traefik", OPTIONS),
    ["traefik.http.services.NAME.loadbalancer.sticky.cookie", "false"],
    ["traefik.http.middlewares.NAME.compress", "false"],
    ["traefik.http.middlewares.NAME.plugin.p.list[0]", "a"],
    ["traefik.http.middlewares.NAME.plugin.p.list[0].deep[1].er", ""],
    ["traefik.http.middlewares.NAME.plugin.p.p", "same"],
    ["traefik.http.middlewares.NAME.addprefix.prefix", "\u0001\t\n\\é😀 null"],
    ["traefik.http.middlewares.NAME.retry.timeout", "99999h99999h99999h99999h"],
  ];
  const services = samples.map(([key, value], index) => {
    const own = key.replace("NAME", `n${index}`);
    const rule = /^traefik\.tcp\.routers\.\w+/.exec(own)?.[0];
    const labels = { "traefik.enable": "true", [own]: value, ...(rule && { [`${rule}.rule`]: "HostSNI(`a`)" }) };
    return { name: `s${index}`, image: "none", replicas: 0, labels };
  });
  for (const half of [0, 1]) {
    await cluster.api.applyStack(`half${half}`, { services: services.filter((_, index) => index % 2 === half) });
  }
  const { url, token } = await sourceOf(cluster, "traefik");
  const served = await (await fetch(url, { headers: { authorization: `Bearer ${token}` } })).json();
  expect(served.muster.problems.filter(({ message }) => message.startsWith("left out"))).toEqual([]);

  const traefik = await startTraefik(cluster);
  const names = Object.keys(served.http.middlewares).map((name) => `${name}@http`);
  expect(names.length).toBeGreaterThan(150);
  await eventually(async () => {
    const refusal = /cannot decode.*/.exec(traefik.output())?.[0];
    expect(Object.keys((await traefik.understood()).middlewares ?? {}), refusal).toEqual(expect.arrayContaining(names));
  });
});

itWith(["prometheus"], "Prometheus finds and scrapes a service's running tasks", async () => {
  const cluster = await aCluster();
  await cluster.join("a");
  await cluster.api.createService(echo("api", { "prometheus.io/path": "/numbers", "team.name": "blue" }, 2));
  await cluster.api.createService(echo("other", {}));
  const { url, token } = await sourceOf(cluster, "prometheus?service=api");
  const job = {
    job_name: "tasks",
    scrape_interval: "500ms",
    http_sd_configs: [{ url, refresh_interval: "500ms", authorization: { type: "Bearer", credentials: token } }],
    relabel_configs: [{ action: "labelmap", regex: "__meta_muster_(service|slot|node|label_team_name)" }],
  };
  const { folder } = cluster.sandbox;
  writeFileSync(`${folder}/prometheus.yml`, JSON.stringify({ scrape_configs: [job] }));
  const address = await freeAddress();
  const output = launch("prometheus", [
    `--config.file=${folder}/prometheus.yml`,
    `--storage.tsdb.path=${folder}/tsdb`,
    `--web.listen-address=${address}`,
  ]);

  await eventually(async () => {
    const { data } = await (await fetch(`http://${address}/api/v1/query?query=answer`)).json();
    expect(
      data.result.sort((a, b) => a.metric.slot - b.metric.slot),
      output(),
    ).toMatchObject(
      ["1", "2"].map((slot) => ({
        metric: { service: "api", slot, node: "a", label_team_name: "blue" },
        value: [expect.any(Number), "42"],
      })),
    );
  });
});
