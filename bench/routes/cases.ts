import { createHash, randomBytes } from "node:crypto";
import type { Route } from "../../schemas/api/routes.ts";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import { SUBPROTOCOL, TICKET_PREFIX } from "../../streams/wire.ts";
import { JOB, startIssuer } from "../../test/support/issuer.ts";
import type { Clusters } from "./clusters.ts";
import { dictionary, largestSpec, largestStack, largestValue, logLines, randomName, report, times } from "./inputs.ts";

/** The parameters of a route's path, and the rest of its request. Unless it says otherwise: `web`, in `large`. */
export interface Input {
  cluster?: string;
  name?: string;
  node?: string;
  host?: string;
  id?: string;
  part?: number;
  query?: string;
  token?: string;
  content?: string;
  piece?: string;
  image?: string;
  /** A Buffer is sent as it is. */
  body?: unknown;
  /** Those that a client offers, for a route that opens a WebSocket. */
  protocols?: string[];
  /** The status, if the cluster has nothing for it to act on. The Worker passes a refusal along as it would an answer. */
  refusal?: 404 | 409;
}

/** Prepares one request. */
export type Case = (clusters: Clusters) => Input | Promise<Input>;

const read: Case = () => ({});
const ofSpec =
  (body?: () => unknown): Case =>
  () => ({ cluster: "spec", body: body?.() });
const ofStack =
  (body?: () => unknown): Case =>
  () => ({ cluster: "stack", name: "shop", body: body?.() });

/** For a request that needs something there, which it may use up. */
const after =
  (collection: string, make: (name: string) => object, input: Input = {}): Case =>
  async (clusters) => {
    const name = randomName();
    const made = await clusters.call<{ id?: string }>("POST", `/spec/${collection}`, make(name));
    return { cluster: "spec", name, host: name, id: made.id ?? "", ...input };
  };

const webhook = (name: string) => ({ name, url: "https://localhost:1/".padEnd(2_048, "x") });
const login = (host: string) => ({ host, username: "me", password: "x".repeat(LIMITS.textLength) });
const trust = (name: string) => ({
  name,
  issuer: "https://localhost:1",
  audience: "muster",
  claims: { sub: JOB.sub },
  role: "read",
});
let issuer: ReturnType<typeof startIssuer> | undefined;
const exchanging: Case = async (clusters) => {
  issuer ??= startIssuer();
  const [cluster, { url, sign }] = [await clusters.create(), await issuer];
  await clusters.call("POST", `/${cluster}/trusts`, { ...trust("ci"), issuer: url });
  return { cluster, name: "ci", body: { idToken: await sign({ aud: "muster" }) } };
};
const emptyValue = (name: string) => ({ name, data: "" });
const withWebhook: Case = async (clusters) => {
  const cluster = await clusters.create();
  await clusters.call("POST", `/${cluster}/webhooks`, webhook("web"));
  return { cluster };
};

const exported = async (clusters: Clusters, cluster: string) => ({
  cluster,
  part: 0,
  ...(await clusters.call<{ id: string; parts: number }>("POST", `/${cluster}/exports`)),
});

/** An import of a cluster that has been exported and removed, and its first part. */
async function imported(clusters: Clusters, { isSent }: { isSent: boolean }) {
  const cluster = await clusters.create();
  await clusters.call("POST", `/${cluster}/configs`, largestValue("web"));
  const source = await exported(clusters, cluster);
  const parts = await Promise.all(
    times(source.parts, (part) => clusters.call("GET", `/${cluster}/exports/${source.id}/parts/${part}`)),
  );
  await clusters.call("DELETE", `/${cluster}`);
  const { id } = await clusters.call("POST", `/${cluster}/imports`);
  for (const [part, body] of isSent ? parts.entries() : [])
    await clusters.call("PUT", `/${cluster}/imports/${id}/parts/${part}`, body);
  return { cluster, id, part: 0, body: isSent ? {} : parts[0] };
}

/** A node with a task, whose logs are being read. */
async function readingLogs(clusters: Clusters) {
  const { cluster, token } = await withService(clusters);
  return { cluster, token, ...(await clusters.call("POST", `/${cluster}/services/web/logs`, {})) };
}

/** A node with a service. */
async function withService(clusters: Clusters) {
  const cluster = await clusters.create();
  const { token } = await clusters.join(cluster);
  await clusters.call("POST", `/${cluster}/services`, { name: "web", image: "web:1" });
  return { cluster, token };
}

const ONE_OFF = { kind: "run", target: "web" };

async function withTicket(clusters: Clusters) {
  const { cluster, token } = await withService(clusters);
  const { id, ticket } = await clusters.call<{ id: string; ticket: string }>("POST", `/${cluster}/sessions`, ONE_OFF);
  return { cluster, token, id, protocols: [SUBPROTOCOL, TICKET_PREFIX + ticket] };
}

const inSession =
  (input: Input): Case =>
  async (clusters) => {
    const { protocols, ...session } = await withTicket(clusters);
    await clusters.holdOpen(`/${session.cluster}/sessions/${session.id}`, protocols);
    return { ...session, ...input };
  };

const sendingLogs =
  (lines?: number): Case =>
  async (clusters) => ({ ...(await readingLogs(clusters)), body: { sequence: 1, lines: logLines(lines) } });

const asNode =
  (cluster: string, input: Input | ((sync: (fields?: object) => object) => object)): Case =>
  async (clusters) => {
    const { token, sync } = await clusters.join(cluster);
    return { cluster, token, ...(typeof input === "function" ? { body: input(sync) } : input) };
  };

const reporting = (containers: number) =>
  asNode("spec", (sync) => sync({ reportHash: "new", report: report(containers) }));

/** An update that stops at its canary. */
const heldAtCanary: Case = async (clusters) => {
  const name = randomName();
  const spec = () => ({ ...largestSpec(name), replicas: 2, update: { canary: 1 } });
  const cluster = await clusters.create();
  await clusters.join(cluster);
  await clusters.call("POST", `/${cluster}/services`, spec());
  await clusters.call("PUT", `/${cluster}/services/${name}`, spec());
  return { cluster, name };
};

const withVolume: Case = async (clusters) => {
  const [name, node] = [randomName(), await clusters.join("spec")];
  await clusters.call("POST", "/spec/volumes", { source: name, node: node.name });
  return { cluster: "spec", name, body: {} };
};

const withoutHome =
  (fields = {}): Case =>
  () => ({ body: { volume: randomName(), ...fields }, refusal: 404 });
const noOperation: Case = () => ({ id: "a", refusal: 404 });

async function aPolicy(clusters: Clusters) {
  const name = randomName();
  await clusters.call("POST", "/spec/secrets", emptyValue(name));
  return { volume: name, policy: { repository: "/backups", passwordSecret: name, schedule: { cron: "@daily" } } };
}

const digestOf = (bytes: Buffer) => `sha256:${createHash("sha256").update(bytes).digest("hex")}`;

function aPiece(length: number) {
  const body = randomBytes(length);
  return { body, content: digestOf(body), piece: digestOf(body) };
}

async function withLayers(clusters: Clusters, count: number, { areWhole = true } = {}) {
  const [cluster, pieces] = [await clusters.create(), times(count, () => aPiece(10))];
  for (const { body, piece } of pieces) {
    await clusters.call("PUT", `/${cluster}/layers/${piece}/pieces/${piece}`, body);
    if (areWhole) await clusters.call("PUT", `/${cluster}/layers/${piece}`, { digest: piece, pieces: [piece] });
  }
  const [config = "", ...layers] = pieces.map(({ piece }) => piece);
  return { cluster, config, layers, push: { name: "web", builds: [{ platform: "linux/amd64", config, layers }] } };
}

const withImage: Case = async (clusters) => {
  const { cluster, push } = await withLayers(clusters, 20);
  await clusters.call("POST", `/${cluster}/images`, push);
  return { cluster, image: "web" };
};

const withIngress: Case = async (clusters) => {
  const cluster = await clusters.create();
  await clusters.call("PUT", `/${cluster}/ingress`, {});
  for (const name of times(LIMITS.domains / LIMITS.domainsPerService, randomName)) {
    const domains = times(LIMITS.domainsPerService, (index) => ({ host: `${index}.${name}.example` }));
    await clusters.call("POST", `/${cluster}/services`, { name, image: "web:1", domains });
  }
  return { cluster };
};

/** It doesn't compile while a route has no case. A route with several names them. */
export const CASES: Record<Route, Case | Record<string, Case>> = {
  "GET /v1/identity": read,
  "GET /v1/clusters": read,
  "POST /v1/clusters": () => ({ body: { name: randomName() } }),
  "GET /v1/clusters/{cluster}": read,
  "PATCH /v1/clusters/{cluster}": ofSpec(() => ({ pruneAfter: "2h" })),
  "DELETE /v1/clusters/{cluster}": async (clusters) => ({ cluster: await clusters.create() }),

  "GET /v1/clusters/{cluster}/status": read,
  "GET /v1/clusters/{cluster}/grid": read,
  "GET /v1/clusters/{cluster}/metrics": read,
  "GET /v1/clusters/{cluster}/events": () => ({ query: "limit=1000" }),
  "GET /v1/clusters/{cluster}/changes": read,
  "GET /v1/clusters/{cluster}/discovery/traefik": read,
  "GET /v1/clusters/{cluster}/discovery/prometheus": read,

  "POST /v1/clusters/{cluster}/exports": () => ({ cluster: "values" }),
  "GET /v1/clusters/{cluster}/exports/{id}/parts/{part}": (clusters) => exported(clusters, "spec"),
  "DELETE /v1/clusters/{cluster}/exports/{id}": (clusters) => exported(clusters, "spec"),
  "POST /v1/clusters/{cluster}/imports": async (clusters) => ({ cluster: await clusters.create() }),
  "PUT /v1/clusters/{cluster}/imports/{id}/parts/{part}": (clusters) => imported(clusters, { isSent: false }),
  "POST /v1/clusters/{cluster}/imports/{id}/commit": (clusters) => imported(clusters, { isSent: true }),
  "DELETE /v1/clusters/{cluster}/imports/{id}": async (clusters) => ({
    ...(await imported(clusters, { isSent: false })),
    body: undefined,
  }),

  "GET /v1/clusters/{cluster}/tokens": read,
  "POST /v1/clusters/{cluster}/tokens": ofSpec(() => ({ role: "read" })),
  "DELETE /v1/clusters/{cluster}/tokens/{id}": after("tokens", () => ({ role: "read" })),
  "GET /v1/clusters/{cluster}/trusts": read,
  "POST /v1/clusters/{cluster}/trusts": ofSpec(() => trust(crypto.randomUUID())),
  "DELETE /v1/clusters/{cluster}/trusts/{name}": after("trusts", trust),
  "POST /v1/clusters/{cluster}/trusts/{name}/exchange": exchanging,

  "GET /v1/clusters/{cluster}/webhooks": withWebhook,
  "POST /v1/clusters/{cluster}/webhooks": async (clusters) => ({
    cluster: await clusters.create(),
    body: webhook("web"),
  }),
  "POST /v1/clusters/{cluster}/webhooks/{name}/test": withWebhook,
  "DELETE /v1/clusters/{cluster}/webhooks/{name}": withWebhook,

  "GET /v1/clusters/{cluster}/nodes": { "a page": () => ({ query: `limit=${LIMITS.pageSize}` }), all: read },
  "GET /v1/clusters/{cluster}/nodes/{node}": read,
  "PATCH /v1/clusters/{cluster}/nodes/{node}": () => ({ body: { addLabels: dictionary(LIMITS.labels, 240) } }),
  "DELETE /v1/clusters/{cluster}/nodes/{node}": async (clusters) => ({
    cluster: "spec",
    node: (await clusters.join("spec")).name,
    query: "force=true",
  }),
  "GET /v1/clusters/{cluster}/nodes/{node}/tasks": read,

  "GET /v1/clusters/{cluster}/services": { "the most": read, "the largest": () => ({ cluster: "stack" }) },
  "POST /v1/clusters/{cluster}/services": async (clusters) => ({
    cluster: await clusters.create(),
    body: largestSpec("web"),
  }),
  "GET /v1/clusters/{cluster}/services/{name}": ofSpec(),
  "PUT /v1/clusters/{cluster}/services/{name}": ofSpec(() => largestSpec("web")),
  "DELETE /v1/clusters/{cluster}/services/{name}": after("services", largestSpec),
  "POST /v1/clusters/{cluster}/services/{name}/plan": ofSpec(() => largestSpec("web")),
  "POST /v1/clusters/{cluster}/services/{name}/scale": ofSpec(() => ({ replicas: 0 })),
  "POST /v1/clusters/{cluster}/services/{name}/rollback": ofSpec(() => ({})),
  "POST /v1/clusters/{cluster}/services/{name}/rollback/plan": ofSpec(() => ({})),
  "POST /v1/clusters/{cluster}/services/{name}/dismiss": () => ({ cluster: "spec", refusal: 409 }),
  "POST /v1/clusters/{cluster}/services/{name}/promote": heldAtCanary,
  "POST /v1/clusters/{cluster}/services/{name}/restart": ofSpec(),
  "POST /v1/clusters/{cluster}/services/{name}/resume": () => ({ cluster: "spec", refusal: 409 }),
  "POST /v1/clusters/{cluster}/services/{name}/rebalance": ofSpec(),
  "GET /v1/clusters/{cluster}/services/{name}/revisions": ofSpec(),
  "GET /v1/clusters/{cluster}/services/{name}/explain": read,
  "GET /v1/clusters/{cluster}/services/{name}/reach": () => ({ query: "to=web" }),
  "GET /v1/clusters/{cluster}/services/{name}/tasks": read,
  "GET /v1/clusters/{cluster}/tasks": { "a page": () => ({ query: `limit=${LIMITS.pageSize}` }), all: read },

  "POST /v1/clusters/{cluster}/services/{name}/logs": ofSpec(() => ({})),
  "POST /v1/clusters/{cluster}/stacks/{name}/logs": ofStack(() => ({})),
  "GET /v1/clusters/{cluster}/logs/{id}": async (clusters) => {
    const { cluster, id, token } = await readingLogs(clusters);
    await clusters.call(
      "POST",
      `/${cluster}/logs/${id}`,
      { sequence: 1, lines: logLines(), caughtUp: true },
      { token },
    );
    return { cluster, id };
  },
  "DELETE /v1/clusters/{cluster}/logs/{id}": after("services/web/logs", () => ({})),

  "POST /v1/clusters/{cluster}/resolutions": ofStack(() => ({
    services: times(LIMITS.servicesPerStack, (index) => ({ name: `part-${index}`, image: `web:${index}` })),
  })),

  "GET /v1/clusters/{cluster}/stacks": read,
  "PUT /v1/clusters/{cluster}/stacks/{name}": ofStack(largestStack),
  "GET /v1/clusters/{cluster}/stacks/{name}": ofStack(),
  "POST /v1/clusters/{cluster}/stacks/{name}/rollback": ofStack(() => ({})),
  "POST /v1/clusters/{cluster}/stacks/{name}/dismiss": () => ({ cluster: "stack", name: "shop", refusal: 409 }),
  "DELETE /v1/clusters/{cluster}/stacks/{name}": async (clusters) => {
    await clusters.call("PUT", "/stack/stacks/small", { services: [{ name: "small", image: "web:1" }] });
    return { cluster: "stack", name: "small" };
  },

  "GET /v1/clusters/{cluster}/secrets": read,
  "POST /v1/clusters/{cluster}/secrets": ofSpec(() => largestValue("web")),
  "DELETE /v1/clusters/{cluster}/secrets/{name}": after("secrets", emptyValue),
  "GET /v1/clusters/{cluster}/configs": read,
  "POST /v1/clusters/{cluster}/configs": ofSpec(() => largestValue("web")),
  "GET /v1/clusters/{cluster}/configs/{name}": () => ({ cluster: "values", name: "value-0" }),
  "DELETE /v1/clusters/{cluster}/configs/{name}": after("configs", emptyValue),
  "GET /v1/clusters/{cluster}/registries": after("registries", login),
  "POST /v1/clusters/{cluster}/registries": ofSpec(() => login("ghcr.io")),
  "DELETE /v1/clusters/{cluster}/registries/{host}": after("registries", login),
  "POST /v1/clusters/{cluster}/rekey": async (clusters) => {
    const cluster = await clusters.create();
    await clusters.fillWithValues(cluster, { underOlderKey: true });
    return { cluster };
  },

  "POST /v1/clusters/{cluster}/what-if": async (clusters) => {
    const { cluster } = await withService(clusters);
    return { cluster, body: { lose: [(await clusters.join(cluster)).name] } };
  },
  "GET /v1/clusters/{cluster}/what-if/critical-nodes": async (clusters) => ({
    cluster: (await withService(clusters)).cluster,
  }),

  "GET /v1/clusters/{cluster}/ingress": withIngress,
  "PUT /v1/clusters/{cluster}/ingress": async (clusters) => ({ cluster: await clusters.create(), body: {} }),
  "DELETE /v1/clusters/{cluster}/ingress": withIngress,

  "GET /v1/clusters/{cluster}/volumes": read,
  "POST /v1/clusters/{cluster}/volumes": async (clusters) => ({
    cluster: "spec",
    body: { source: randomName(), node: (await clusters.join("spec")).name },
  }),
  "POST /v1/clusters/{cluster}/volumes/{name}/release": withVolume,
  "POST /v1/clusters/{cluster}/volumes/move": withoutHome({ node: "a" }),
  "POST /v1/clusters/{cluster}/volumes/export": withoutHome(),
  "POST /v1/clusters/{cluster}/volumes/import": withoutHome({ node: "a" }),
  "POST /v1/clusters/{cluster}/volumes/backup": withoutHome(),
  "POST /v1/clusters/{cluster}/volumes/snapshots": withoutHome(),
  "POST /v1/clusters/{cluster}/volumes/restore": withoutHome({ node: "a" }),
  "POST /v1/clusters/{cluster}/volumes/prune": withoutHome({ node: "a" }),
  "GET /v1/clusters/{cluster}/volume-operations": read,
  "GET /v1/clusters/{cluster}/volume-operations/{id}": noOperation,
  "POST /v1/clusters/{cluster}/volume-operations/{id}/cancel": noOperation,
  "POST /v1/clusters/{cluster}/volume-operations/{id}/upload": noOperation,
  "GET /v1/clusters/{cluster}/stale-copies": read,
  "GET /v1/clusters/{cluster}/backup-policies": read,
  "POST /v1/clusters/{cluster}/backup-policies": async (clusters) => ({
    cluster: "spec",
    body: await aPolicy(clusters),
  }),
  "DELETE /v1/clusters/{cluster}/backup-policies": async (clusters) => {
    const policy = await aPolicy(clusters);
    await clusters.call("POST", "/spec/backup-policies", policy);
    return { cluster: "spec", query: `volume=${policy.volume}` };
  },

  "POST /v1/clusters/{cluster}/join": ofSpec(() => ({ name: randomName(), joinKey: randomName() })),
  "POST /v1/clusters/{cluster}/sync": {
    idle: asNode("spec", (sync) => sync()),
    "the largest report that the Worker checks": reporting(160),
    "the largest report": reporting(2 * LIMITS.tasksPerNode),
    "the most values": asNode("values", (sync) => sync()),
  },
  "GET /v1/clusters/{cluster}/doorbell": asNode("spec", { query: "id=a", protocols: [] }),
  "GET /v1/clusters/{cluster}/images": withImage,
  "POST /v1/clusters/{cluster}/images": async (clusters) => {
    const { cluster, push } = await withLayers(clusters, LIMITS.layersPerImage + 1);
    return { cluster, body: push };
  },
  "DELETE /v1/clusters/{cluster}/images/{image}": withImage,
  "POST /v1/clusters/{cluster}/images/prune": async (clusters) => ({
    ...(await withImage(clusters)),
    query: "all=true",
  }),
  "POST /v1/clusters/{cluster}/images/platforms": () => ({
    body: { services: times(LIMITS.servicesPerStack, (index) => ({ name: `service-${index}` })) },
  }),
  "POST /v1/clusters/{cluster}/layers/missing": async (clusters) => {
    const { cluster, config, layers } = await withLayers(clusters, 20);
    return { cluster, body: { contents: [config, ...layers] } };
  },
  "PUT /v1/clusters/{cluster}/layers/{content}/pieces/{piece}": () => ({
    cluster: "spec",
    ...aPiece(LIMITS.pieceBytes),
  }),
  "PUT /v1/clusters/{cluster}/layers/{content}": async (clusters) => {
    const { cluster, config } = await withLayers(clusters, 1, { areWhole: false });
    return { cluster, content: config, body: { digest: config, pieces: [config] } };
  },
  "POST /v1/clusters/{cluster}/sessions": async (clusters) => ({
    cluster: (await withService(clusters)).cluster,
    body: ONE_OFF,
  }),
  "POST /v1/clusters/{cluster}/stats": async (clusters) => ({
    cluster: (await withService(clusters)).cluster,
    body: {},
  }),
  "GET /v1/clusters/{cluster}/sessions/{id}": withTicket,
  "GET /v1/clusters/{cluster}/sessions/{id}/agent": inSession({ protocols: [] }),
  "POST /v1/clusters/{cluster}/sessions/{id}/failure": inSession({ body: { reason: "x".repeat(LIMITS.reasonLength) } }),
  "POST /v1/clusters/{cluster}/logs/{id}": {
    "the largest batch that the Worker checks": sendingLogs(220),
    "the largest batch": sendingLogs(),
  },
  "POST /v1/clusters/{cluster}/pulls/{id}": asNode("spec", {
    id: "a",
    body: { error: "x".repeat(LIMITS.reasonLength) },
  }),
  "POST /v1/clusters/{cluster}/orders/{id}": asNode("spec", {
    id: "a",
    body: { certificate: { pem: "x".repeat(LIMITS.certificateBytes), issuer: "CA", names: [], expiresAt: 0 } },
  }),
  "POST /v1/clusters/{cluster}/steps/{id}": asNode("spec", {
    id: "a",
    body: { failure: { message: "x".repeat(LIMITS.reasonLength) } },
  }),
  "POST /v1/clusters/{cluster}/leave": asNode("spec", {}),
};
