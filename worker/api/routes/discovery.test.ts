import { describe, expect, it } from "vitest";
import * as z from "zod";
import { TargetGroup, TraefikConfiguration } from "../../../schemas/api/discovery.ts";
import { aCluster } from "../client.fixture.ts";

/** Labels for Traefik, without `traefik.`, as `key=value`. */
const exposed = (...labels: string[]) =>
  Object.fromEntries(["enable=true", ...labels].map((label) => `traefik.${label}`.split(/=(.*)/s, 2)));

async function aStage(settings = {}) {
  const cluster = await aCluster({ downAfter: "1h", ...settings });
  const node = await cluster.join("a");
  node.host.address = "192.0.2.1";
  async function traefik(query = "") {
    const configuration = await cluster.get(`/discovery/traefik${query}`);
    TraefikConfiguration.parse(configuration);
    return configuration;
  }
  const problems = async () =>
    (await traefik()).muster.problems.map(({ service, message }) => `${service}: ${message}`);
  const urls = async (name, query?) =>
    (await traefik(query)).http.services[name].loadBalancer.servers.map(({ url }) => url);
  const prometheus = async (query = "") =>
    z.array(TargetGroup).parse(await cluster.get(`/discovery/prometheus${query}`));
  const targets = async (query?) => (await prometheus(query)).flatMap((group) => group.targets);
  return { ...cluster, node, traefik, problems, urls, prometheus, targets };
}

const PUBLISHED = {
  ports: [
    { target: 9000, published: 19_000 },
    { target: 80, published: 8080, name: "web" },
  ],
};

describe("both lists", () => {
  it("hold a task exactly while it is running", async () => {
    const { deploy, api, get, node, urls, targets } = await aStage();
    await deploy({ name: "web", labels: exposed(), ports: [{ target: 80, published: 8080 }] });
    async function listed() {
      const count = (await get("/tasks?state=running")).length;
      expect([await urls("web"), await targets()]).toEqual(
        count ? [["http://192.0.2.1:8080"], ["192.0.2.1:8080"]] : [[], []],
      );
      return count;
    }
    expect(await listed()).toBe(0);
    for (const state of ["starting", "running", "unhealthy", "restarting", "running"]) {
      await node.runEverything({ state });
      expect(await listed()).toBe(Number(state === "running"));
    }
    await api("DELETE", "/nodes/a?force=true");
    expect(await listed()).toBe(0);
  });

  it("give a mesh address and target port, unless the task is on the host's network or the client is outside", async () => {
    const { deploy, get, node, urls, targets } = await aStage({ network: "wireguard" });
    const { subnet } = (await get("/nodes/a")).network;
    node.host.mesh = { subnet, tunnel: { publicKey: `${"A".repeat(43)}=`, port: 51_820, address: "192.0.2.1" } };
    await deploy({ name: "web", labels: exposed(), ...PUBLISHED });
    await deploy({ name: "host", labels: exposed("http.services.host.loadbalancer.server.port=81"), network: "host" });
    const address = subnet.replace("0/24", "7");
    await node.runEverything({ address });
    expect([await urls("web"), await urls("host")]).toEqual([[`http://${address}:80`], ["http://192.0.2.1:81"]]);
    expect(await urls("web", "?via=node")).toEqual(["http://192.0.2.1:8080"]);
    expect(await targets("?service=web&port=9100")).toEqual([`${address}:9100`]);
    expect(await targets("?via=node")).toEqual(["192.0.2.1:8080", "192.0.2.1:19000"]);
  });
});

describe("Traefik's configuration", () => {
  it("has the options that labels stand for, with the service's over the container's", async () => {
    const { deploy, node, traefik } = await aStage();
    await deploy({
      name: "shop_web",
      ports: [...PUBLISHED.ports, { target: 53, published: 5353, protocol: "udp", hostIp: "2001:db8::1" }],
      containerLabels: exposed("http.routers.Web.rule=Host(`old`)", "http.routers.plain.tls=false", "docker.network=x"),
      labels: exposed(
        "http.routers.Web.rule=Host(`a`) || Host(`b`)",
        "http.routers.web.EntryPoints=web, secure",
        "http.routers.web.priority=3",
        "http.routers.web.tls=true",
        "http.routers.web.tls.domains[10].main=b",
        "http.routers.web.tls.domains[2].sans=c,d",
        "http.services.s.loadbalancer.server.port=9000",
        "http.services.s.loadbalancer.server.scheme=h2c",
        "http.services.s.loadbalancer.sticky.cookie=true",
        "tcp.routers.raw.rule=HostSNI(`*`)",
        "udp.services.dns.loadbalancer.server.port=53",
      ),
    });
    await node.runEverything();
    const { http, tcp, udp, muster } = await traefik();
    expect(http.routers).toEqual({
      Web: {
        rule: "Host(`a`) || Host(`b`)",
        entryPoints: ["web", "secure"],
        priority: 3,
        tls: { domains: [{ sans: ["c", "d"] }, { main: "b" }] },
        service: "s",
      },
      plain: { rule: "Host(`shop-web`)", service: "s" },
    });
    expect(http.services).toEqual({
      s: { loadBalancer: { sticky: { cookie: {} }, servers: [{ url: "h2c://192.0.2.1:19000" }] } },
    });
    expect(tcp).toEqual({
      routers: { raw: { rule: "HostSNI(`*`)", service: "shop-web" } },
      services: { "shop-web": { loadBalancer: { servers: [{ address: "192.0.2.1:8080" }] } } },
    });
    expect(udp).toEqual({ services: { dns: { loadBalancer: { servers: [{ address: "[2001:db8::1]:5353" }] } } } });
    expect(muster.problems).toEqual([]);
  });

  it.each([
    ["enable=yes", "traefik.enable must be true or false"],
    ["http.routers.r.priority=high", "traefik.http.routers.r.priority must be a whole number"],
    ["http.routers.r.constructor=x", "traefik.http.routers.r.constructor isn't an option: there are entryPoints,"],
    ["http.routers.r=x", "traefik.http.routers.r needs at least one option"],
    ["http.routers..rule=x", "traefik.http.routers..rule isn't a well-formed key"],
    ["http.routers.r@file.rule=x", "traefik.http.routers.r@file has an @"],
    ["http.routers.r.rule.more=x", "traefik.http.routers.r.rule takes a value"],
    ["http.routers.r.rule=\u0085", "traefik.http.routers.r.rule holds a character"],
    ["http.routers.r.rule=\ud800", "traefik.http.routers.r.rule holds a character"],
    ["http.routers.r.tls.domains=a", "traefik.http.routers.r.tls.domains needs an index"],
    ["http.routers[0].rule=a", "traefik.http.routers takes no index"],
    ["http.middlewares.m.retry.timeout=9999999h", "traefik.http.middlewares.m.retry.timeout must be a duration"],
    ["http.middlewares.m.ipallowlist.ipstrategy=false", "traefik.http.middlewares.m.ipallowlist needs at least one"],
    ["tcp.routers.r.entrypoints=a", "traefik.tcp.routers.r.rule is needed"],
  ])("leaves out only the service that has %j, and says why", async (label, why) => {
    const { deploy, traefik, problems } = await aStage();
    await deploy({ name: "bad", labels: exposed("http.routers.own.rule=Path(`/`)", label) });
    await deploy({ name: "good", labels: exposed() });
    expect(Object.keys((await traefik()).http.routers)).toEqual(["good"]);
    expect(await problems()).toEqual([expect.stringContaining(`bad: left out: ${why}`)]);
  });

  it("exposes nothing that isn't enabled", async () => {
    const { deploy, traefik, problems } = await aStage();
    await deploy({ name: "plain", ...PUBLISHED });
    await deploy({ name: "off", labels: exposed("enable=false", "http.routers.r.nonsense=1") });
    await deploy({ name: "unsaid", labels: { "traefik.http.routers.r.rule": "Path(`/`)" } });
    expect(Object.keys((await traefik()).http)).toEqual(["middlewares"]);
    expect(await problems()).toEqual(["unsaid: left out: it has no label traefik.enable=true"]);
  });

  it("keeps a name for the older service, and pools tasks only within a stack", async () => {
    const { deploy, node, urls, problems } = await aStage();
    const shared = ["http.services.web.loadbalancer.server.port=80", "http.middlewares.zip.compress=true"];
    const routed = (router, ...more) => exposed(`http.routers.${router}.rule=Path(\`/\`)`, ...more);
    const services = [
      { stack: "shop", labels: routed("web", ...shared) },
      { stack: "shop", labels: routed("web", ...shared) },
      { stack: "blog", labels: routed("blog", ...shared) },
      { labels: routed("web") },
      { labels: routed("same", shared[1]) },
    ];
    for (const [index, fields] of services.entries()) {
      await deploy({ name: `s${index}`, ports: [{ target: 80, published: 8080 + index }], ...fields });
    }
    await node.runEverything();
    expect(await urls("web")).toEqual(["http://192.0.2.1:8080", "http://192.0.2.1:8081"]);
    expect(await problems()).toEqual([
      "s2: left out: traefik.http.services.web belongs to the service s0, so choose another name",
      "s3: left out: traefik.http.routers.web belongs to the service s0, so choose another name",
      "s4: traefik.http.routers.same matches the same requests as traefik.http.routers.web of the service s0",
    ]);
  });

  it("says when a router's tasks can't be reached", async () => {
    const { deploy, node, problems } = await aStage();
    await deploy({ name: "a", labels: exposed() });
    await deploy({ name: "b", labels: exposed(), ports: [{ target: 80, hostIp: "127.0.0.1" }] });
    await deploy({ name: "c", labels: exposed("http.routers.dashboard.service=api@internal") });
    await node.runEverything();
    expect(await problems()).toEqual([
      "a: traefik.http.services.a lacks a running task: no label gives its port",
      expect.stringMatching(/^b: .* port 80 isn't published to other hosts/),
    ]);
  });

  it("keeps an old task at its own port while an update changes the container's labels", async () => {
    const { deploy, api, node, urls } = await aStage();
    const at = (port) => ({
      name: "web",
      image: "web:1",
      network: "host",
      update: { order: "start-first" },
      containerLabels: exposed(`http.services.web.loadbalancer.server.port=${port}`),
    });
    await deploy(at(81));
    await node.runEverything();
    expect(await api("PUT", "/services/web", { body: at(82) })).toMatchObject({ status: 200 });
    expect(await urls("web")).toEqual(["http://192.0.2.1:81"]);
  });
});

it("Prometheus' targets are filtered, and described by labels", async () => {
  const { deploy, get, node, prometheus, targets } = await aStage();
  const labels = { ...exposed(), "prometheus.io/port": "web", "prometheus.io/scheme": "https" };
  await deploy({ name: "web", stack: "shop", labels, ...PUBLISHED });
  await deploy({ name: "shy", labels: { "prometheus.io/scrape": "false" }, ports: [{ target: 80 }] });
  await deploy({ name: "shut", labels: { "prometheus.io/port": "9100" } });
  await node.runEverything();
  const meta = {
    service: "web",
    stack: "shop",
    slot: "1",
    task: (await get("/tasks?service=web"))[0].id,
    revision: "1",
    image: "web:1",
    node: "a",
    node_address: "192.0.2.1",
    port: "80",
    port_name: "web",
    label_prometheus_io_port: "web",
    label_prometheus_io_scheme: "https",
  };
  const expected = Object.fromEntries(Object.entries(meta).map(([key, value]) => [`__meta_muster_${key}`, value]));
  expect(await prometheus("?stack=shop")).toEqual([
    { targets: ["192.0.2.1:8080"], labels: { ...expected, __scheme__: "https" } },
  ]);
  expect([(await prometheus()).length, await targets()]).toEqual([3, ["192.0.2.1:8080"]]);
  expect((await prometheus("?service=shut"))[0].labels.__meta_muster_problem).toMatch(/9100 isn't published/);
  expect(await prometheus("?service=gone")).toEqual([]);
});
