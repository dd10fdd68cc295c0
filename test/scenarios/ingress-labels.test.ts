import { describe, expect, it } from "vitest";
import { anIngress, domains, keys, PORTS, SHOP, serve, WEB } from "./ingress.ts";

const BLOG = "blog.example.com";

const labelled = (labels, fields = {}) => ({
  name: "blog",
  ...PORTS,
  ...fields,
  labels: {
    "traefik.enable": "true",
    ...Object.fromEntries(Object.entries(labels).map(([key, value]) => [`traefik.${key}`, value])),
  },
});
const routed = (rule, fields?) => labelled({ "http.routers.blog.rule": rule }, fields);

const routes = (world) => world.host("a").proxy.routes;
const problems = (world) => world.call("getIngress").labelProblems.map(({ message }) => message);

describe("traefik.* labels", () => {
  it("lose their provider and resolver, whose hosts get the cluster's certificates", async () => {
    const world = await anIngress();
    const labels = {
      "http.routers.blog.rule": `Host(\`${BLOG}\`) || Host(\`www.${BLOG}\`)`,
      "http.routers.blog.tls.certresolver": "letsencrypt",
      "http.routers.blog.middlewares": "zip@docker",
      "http.routers.plain.rule": "Host(`plain.example.com`)",
      "http.middlewares.zip.compress": "true",
    };
    await serve(world, labelled(labels));
    const { middlewares, tls } = routes(world).http.routers.blog;
    expect([middlewares[0], tls]).toEqual(["zip", {}]);
    expect(world.internet.requests.map(({ host }) => host)).toEqual([BLOG, `www.${BLOG}`]);
    expect(keys(world, BLOG)).toEqual(["key 1"]);
    expect(domains(world)).toMatchObject(Array(2).fill({ fromLabel: true, state: "ready", tasks: 1 }));
  });

  it("can't take another stack's domain, nor keep its owner from adding a path", async () => {
    const world = await anIngress();
    world.apply(WEB);
    await serve(world, routed(`Host(\`${SHOP.toUpperCase()}\`)`));
    expect(routes(world).http.routers).not.toHaveProperty("blog");
    expect(problems(world)).toEqual([expect.stringContaining("which is a domain of the service web")]);
    world.update("web", { domains: [{ host: SHOP }, { host: SHOP, path: "/api" }] });
    expect(domains(world)).toHaveLength(2);
  });

  it("can't take it by way of a path of their own on its host", async () => {
    const world = await anIngress();
    world.apply(WEB);
    await serve(world, routed(`Host(\`${SHOP}\`)`, { domains: [{ host: SHOP, path: "/blog" }] }));
    expect(routes(world).http.routers).not.toHaveProperty("blog");
    expect(domains(world).map(({ state }) => state)).toEqual(["ready", "ready"]);
  });

  it("keep a host that they had first", async () => {
    const world = await anIngress();
    world.apply(routed(`Host(\`${SHOP}\`)`));
    expect(() => world.apply(WEB)).toThrow(`a traefik.* label of the service blog routes ${SHOP}`);
  });

  it.each([
    ["Host(`blog.example.com`) && PathPrefix(`/admin`)", true],
    ["(Host(`blog.example.com`) || Host(`b.test`)) && (Path(`/a||b)`) || !Method(`GET`))", true],
    ["Host(`blog.example.com`) || PathPrefix(`/admin`)", false],
    ["Host(`blog.example.com`) && Path(`/a`) || Path(`/b`)", false],
    ["!Host(`blog.example.com`) && PathPrefix(`/`)", false],
    ["!(Host(`blog.example.com`) && Path(`/a`))", false],
  ])("outrank domains only with a rule that keeps to its own hosts: %s", async (rule, outranks) => {
    const world = await anIngress();
    world.apply(WEB);
    await serve(world, routed(rule, { domains: [{ host: BLOG }] }));
    const { routers } = routes(world).http;
    const shop = Object.values(routers).find((router) => router.rule === `Host(\`${SHOP}\`)`);
    expect(routers.blog.priority > shop.priority).toBe(outranks);
  });

  it("have a TCP router for every host only on an entry point of its own", async () => {
    const world = await anIngress();
    const catchAll = { "tcp.routers.db.rule": "HostSNI(`*`)" };
    await serve(world, labelled(catchAll));
    expect([routes(world).tcp, problems(world)]).toEqual([undefined, [expect.stringContaining("every connection")]]);
    await serve(world, labelled({ ...catchAll, "tcp.routers.db.entrypoints": "postgres" }));
    expect([Object.keys(routes(world).tcp.routers), problems(world)]).toEqual([["db"], []]);
  });

  it("can't open a template's action in the proxy's file", async () => {
    const world = await anIngress();
    const text = '{{ env "HOME" }} {{{ \\{{';
    await serve(world, labelled({ "http.middlewares.say.headers.customresponseheaders.said": text }));
    expect(world.host("a").proxy.files.get("routes.yml")).not.toContain("{{");
    expect(routes(world).http.middlewares.say.headers.customResponseHeaders).toEqual({ said: text });
  });
});
