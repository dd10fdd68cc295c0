import { describe, expect, it } from "vitest";
import { PROXY_SERVICE } from "../../schemas/primitives/proxy.ts";
import { anIngress, domains, keys, ownCertificate, PORTS, SHOP, serve, WEB } from "./ingress.ts";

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
const ofRouter = (options) =>
  Object.fromEntries(Object.entries(options).map(([key, value]) => [`http.routers.blog.${key}`, value]));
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

  it.each([
    ["entrypoints", "https", "the proxy has no entry point https, only web and websecure"],
    ["middlewares", "auth@docker", "no label defines the middleware auth"],
  ])("are a problem if their %s make Traefik drop a router", async (key, value, why) => {
    const world = await anIngress();
    const router = { rule: `Host(\`${BLOG}\`)`, "tls.certresolver": "le", [key]: value };
    await serve(world, labelled(ofRouter(router)));
    const reason = `traefik.http.routers.blog gets no requests, since ${why}`;
    expect([problems(world), domains(world)]).toMatchObject([[reason], [{ state: "failing", reason }]]);
  });

  it("make their host a problem while they are left out", async () => {
    const world = await anIngress();
    await serve(world, routed("Host(`first.example.com`)", { name: "first" }));
    await serve(world, labelled(ofRouter({ rule: `Host(\`${BLOG}\`)`, "tls.certresolver": "le" })));
    expect(domains(world)).toMatchObject([
      { state: "failing", reason: expect.stringContaining("labels are left out") },
    ]);
  });

  it("win over a wildcard for the host that they name, as a domain does", async () => {
    const world = await anIngress();
    world.saveValue("secret", "tls", ownCertificate(world, "wild"));
    world.apply({ ...WEB, domains: [{ host: "*.example.com", certificate: "tls" }] });
    await serve(world, routed(`Host(\`${BLOG}\`)`));
    const { routers } = routes(world).http;
    const wildcard = Object.values(routers).find(({ rule }) => rule.startsWith("HostRegexp"));
    expect(routers.blog.priority).toBeGreaterThan(wildcard.priority);
  });

  const guarded = (router) =>
    labelled(
      {
        ...ofRouter({ rule: `Host(\`${BLOG}\`)`, middlewares: "auth", ...router }),
        "http.middlewares.auth.basicauth.users": "a:b",
      },
      { domains: [{ host: BLOG }] },
    );

  it("win over a domain with the same rule, so that their middlewares apply", async () => {
    const world = await anIngress();
    await serve(world, guarded({ tls: "true" }));
    const { blog, "muster.ready": _, ...others } = routes(world).http.routers;
    expect(Object.values(others).map(({ priority }) => priority < blog.priority)).toEqual([true, true]);
    expect(problems(world)).toEqual([]);
  });

  it.each([{}, { tls: "true", priority: "1" }, { tls: "true", entrypoints: "web" }])(
    "are a problem if a domain gets round their middlewares: %j",
    async (router) => {
      const world = await anIngress();
      await serve(world, guarded(router));
      expect(problems(world)).toEqual([expect.stringContaining(`${BLOG} is served without the middlewares of`)]);
    },
  );

  it("have a TCP router for every host only on an entry point of its own", async () => {
    const world = await anIngress();
    const catchAll = { "tcp.routers.db.rule": "HostSNI(`*`)" };
    await serve(world, labelled(catchAll));
    expect([routes(world).tcp, problems(world)]).toEqual([undefined, [expect.stringContaining("every connection")]]);
    await serve(world, labelled({ ...catchAll, "tcp.routers.db.entrypoints": "postgres" }));
    expect(problems(world)).toEqual([expect.stringContaining("no entry point postgres")]);
    const { env } = world.service(PROXY_SERVICE).spec;
    world.update(PROXY_SERVICE, { env: { ...env, TRAEFIK_ENTRYPOINTS_POSTGRES_ADDRESS: ":5432" } });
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
