import { describe, expect, it } from "vitest";
import { useServer } from "../e2e/cluster.ts";
import { base64, containing, printed, problemsOf, read, specOf } from "./support.ts";

const newCluster = useServer();

const compose = (domains: string, rest = "") =>
  `services:\n  web:\n    image: nginx\n    x-muster:\n      domains: ${domains}\n${rest}`;

const WEB = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "nginx:1", ports: [{name: app, containerPort: 8080}]}]}
---
apiVersion: v1
kind: Service
metadata: {name: site}
spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: app}, {name: admin, port: 9000}]}
`;
const SECRET = `{apiVersion: v1, kind: Secret, metadata: {name: own}, type: kubernetes.io/tls,
  data: {tls.key: ${base64("KEY\n")}, tls.crt: ${base64("CHAIN")}}}`;

const to = (port: object = { number: 80 }, name = "site") => ({ service: { name, port } });
const rule = (path: object = {}, host = "a.example") => ({ host, http: { paths: [{ backend: to(), ...path }] } });
const ingress = (spec: object, metadata = {}, apiVersion = "networking.k8s.io/v1") =>
  JSON.stringify({ apiVersion, kind: "Ingress", metadata: { name: "in", ...metadata }, spec });
const annotated = (key: string, value: string) =>
  ingress(
    { rules: [rule()] },
    { annotations: { [key.includes("/") ? key : `nginx.ingress.kubernetes.io/${key}`]: value } },
  );

const WILDCARD = ingress({
  tls: [{ hosts: ["*.a.example"], secretName: "own" }],
  rules: [rule({}, "*.a.example"), rule({}, "www.a.example"), rule()],
});

describe("a Compose file's domains", () => {
  it("are strings or objects", async () => {
    const file = compose(`[Shop.example:8080/api, {host: B.example., port: "$PORT", path: /up, exact: true}]`);
    expect((await specOf(file, { environment: { PORT: "81" } })).domains).toEqual([
      { host: "shop.example", port: 8080, path: "/api" },
      { host: "b.example", port: 81, path: "/up", exact: true },
    ]);
  });

  it("send their certificates as secrets that no task mounts", async () => {
    const file = compose(
      "[{host: a.example, certificate: own}, {host: b.example, certificate: kept}]",
      "secrets: {own: {file: own.pem}, kept: {external: true}}",
    );
    const { services, secrets, notes } = await read(file, { beside: { "own.pem": "PEM" } });
    expect(services[0].domains?.map(({ certificate }) => certificate)).toEqual(["app_own", "kept"]);
    expect(services[0].secrets).toBeUndefined();
    expect(secrets).toEqual([{ name: "app_own", data: base64("PEM") }]);
    expect(notes).toEqual(containing("muster secret create kept FILE"));
  });

  it("are replaced by a later file's", async () => {
    const spec = await specOf([compose("[a.example:1, b.example]"), compose("[a.example:2]")]);
    expect(spec.domains).toEqual([{ host: "b.example" }, { host: "a.example", port: 2 }]);
  });

  it.each([
    ["[localhost]", "must be a domain name"],
    ['["a.example/api:8080"]', "goes before the path"],
    ['["a.example/api/*"]', "already matches all below it"],
    ['["a.example:80:8080"]', "must be a port's number or name"],
    ["[a.example:1, a.example:2]", "given twice"],
    ['["*.a.example"]', "no wildcard certificate"],
    ["[{host: a.example, certificate: own}]", "own isn't among the top-level secrets"],
    ["[{host: a.example, prot: 80}]", "unknown key"],
  ])("are refused at their line for %s", async (domains, message) => {
    expect(await problemsOf(compose(domains))).toEqual([expect.stringMatching(`^f1:5: .*${message}`)]);
  });
});

describe("an Ingress", () => {
  it.each([
    [{ path: "/", pathType: "Prefix" }, {}],
    [
      { path: "/", pathType: "Exact" },
      { path: "/", exact: true },
    ],
    [{ path: "/v1.0", pathType: "ImplementationSpecific" }, { path: "/v1.0" }],
    [{ path: "/*", pathType: "ImplementationSpecific" }, {}],
    [{ backend: to({ name: "http" }) }, {}],
    [{ backend: to({ name: "admin" }) }, { port: 9000 }],
  ])("makes a domain of %j", async (path, domain) => {
    const spec = await specOf([WEB, ingress({ rules: [rule(path), rule(path)] })]);
    expect(spec.domains).toEqual([{ host: "a.example", port: 8080, ...domain }]);
  });

  it("is read under an old version", async () => {
    const old = ingress(
      { rules: [rule({ backend: { serviceName: "site", servicePort: 80 } })] },
      {},
      "extensions/v1beta1",
    );
    expect((await specOf([WEB, old])).domains).toEqual([{ host: "a.example", port: 8080 }]);
  });

  it("gives its Secret to the hosts that it covers", async () => {
    const { services, secrets } = await read([WEB, SECRET, WILDCARD]);
    const certificates = services[0].domains?.map(({ certificate }) => certificate);
    expect(certificates).toEqual(["own_certificate", "own_certificate", undefined]);
    expect(secrets).toContainEqual({ name: "own_certificate", data: base64("CHAIN\nKEY\n") });
  });

  it.each([
    [ingress({ tls: [{ hosts: ["a.example"], secretName: "own" }], rules: [rule()] }), "the cluster orders"],
    [ingress({ rules: [rule(), rule({ backend: to({ number: 9000 }) })] }), "an earlier rule has a.example"],
    [annotated("rewrite-target", "/"), "gets each path as it was asked for"],
    [annotated("enable-global-auth", "false"), "has no effect"],
    [annotated("example.com/author", "ada"), "has no effect"],
  ])("is served with a note: %#", async (file, note) => {
    const { services, notes } = await read([WEB, file]);
    expect(services[0].domains).toEqual([{ host: "a.example", port: 8080 }]);
    expect(notes).toContainEqual(expect.stringContaining(note));
  });

  it.each([
    [ingress({ rules: [rule({}, "")] }), "give the rule a host"],
    [ingress({ defaultBackend: to() }), "matches no domain gets 404"],
    [ingress({ rules: [rule({ backend: { resource: { kind: "Bucket" } } })] }), "not to a resource"],
    [ingress({ rules: [rule({ path: "/api(/|$)(.*)" })] }), "looks like a regular expression"],
    [ingress({ rules: [rule({}, "*.a.example")] }), "needs a certificate of your own"],
    [ingress({ rules: [rule()] }, { namespace: "other" }), "no Service site in the namespace other"],
    [annotated("backend-protocol", "GRPC"), "only plain HTTP"],
    [annotated("canary", "true"), "aren't split"],
  ])("is left out with a note: %#", async (file, note) => {
    const { services, notes } = await read([WEB, file]);
    expect(services[0].domains).toBeUndefined();
    expect(notes).toContainEqual(expect.stringContaining(note));
  });

  it.each([
    [annotated("auth-url", "https://sso.example"), "open to all"],
    [annotated("whitelist-source-range", "10.0.0.0/8"), "open to all"],
    [annotated("server-snippet", "deny all;"), "open to all"],
    [annotated("traefik.ingress.kubernetes.io/router.middlewares", "sso@file"), "open to all"],
    [annotated("alb.ingress.kubernetes.io/scheme", "internal"), "open to all"],
    [ingress({ ingressClassName: "nginx-internal", rules: [rule()] }), "open to all"],
    [ingress({ rules: [rule({ backend: to({ number: 8080 }) })] }), "site has no TCP port 8080"],
    [ingress({ rules: [rule({ path: "/a b", pathType: "Prefix" })] }), "must be a path"],
  ])("is refused: %#", async (file, message) => {
    expect(await problemsOf([WEB, file])).toEqual([expect.stringMatching(`^f2:1: .*${message}`)]);
  });
});

it("what is converted reads the same again, and the control plane takes it", async () => {
  const { api } = await newCluster();
  const own = compose('[{host: "*.b.example", certificate: own}, b.example/api]', "secrets: {own: {content: PEM}}");
  for (const workload of [await read([WEB, SECRET, WILDCARD]), await read(own)]) {
    const { name, notes, builds, ...stack } = workload;
    expect((await read(printed(workload))).services).toEqual(stack.services);
    await api.applyStack(name, stack);
  }
  expect((await api.ingress.get()).domains).toHaveLength(5);
});
