import { env } from "cloudflare:workers";
import { calculateJwkThumbprint, exportJWK, importPKCS8 } from "jose";
import { describe, expect, it } from "vitest";
import { MusterClient } from "../../../client/index.ts";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { app } from "../app.ts";
import { ADMIN, aCluster } from "../client.fixture.ts";

const HOST = "shop.example.com";
const PEM = "a chain, and its PRIVATE KEY";
const FRESH_KEY = "a-key-that-is-new-to-this-cluster";

const certificate = (pem = PEM) => ({
  certificate: { pem, issuer: "CA", names: [], expiresAt: Date.now() + 86_400_000 },
});

/** Nodes a and b have proxies, c has none, and a has been given the order. */
async function anOpenOrder() {
  const cluster = await aCluster({ downAfter: "1h" });
  const [a, b, c] = [await cluster.join("a"), await cluster.join("b"), await cluster.join("c")];
  await cluster.api("PUT", "/ingress", { body: { constraints: ["node.name!=c"] } });
  for (const node of [a, b]) await node.runEverything();
  await cluster.deploy({ name: "web", replicas: 0, domains: [{ host: HOST }] });
  const sections = async (node) => (await node.sync({ waitMs: 1_000, holds: {} })).body;
  const [order] = (await sections(a)).orders.requests;
  const end = (node, body) => cluster.api("POST", `/orders/${order.id}`, { token: node.token, body });
  return { cluster, a, b, c, order, sections, end };
}

/** The Worker, with other keys. */
function clientWith(MUSTER_KEY, { name }) {
  const fetch = (url, { signal, ...init }) => app.fetch(new Request(url, init), { ...env, MUSTER_KEY });
  return { fetch, client: new MusterClient({ url: "https://muster", token: ADMIN, cluster: name, fetch }) };
}

describe("the ingress's routes", () => {
  it("let a reader look, only an admin change settings, and only a node end an order", async () => {
    const cluster = await aCluster();
    const statuses = async ({ token }) => [
      (await cluster.api("GET", "/ingress", { token })).status,
      (await cluster.api("PUT", "/ingress", { token, body: {} })).status,
      (await cluster.api("DELETE", "/ingress", { token })).status,
      (await cluster.api("POST", "/orders/0123abcd", { token, body: { failure: {} } })).status,
    ];
    expect(await statuses(await cluster.token("read"))).toEqual([200, 403, 403, 403]);
    expect(await statuses(await cluster.token("deploy"))).toEqual([200, 403, 403, 403]);
    expect(await statuses(await cluster.token("admin"))).toEqual([200, 200, 204, 403]);
    expect(await statuses(await cluster.join("a"))).toEqual([403, 403, 403, 200]);
  });

  it("keep the settings that are left out, and refuse a directory that isn't plain HTTPS", async () => {
    const { api } = await aCluster();
    const enable = async (body) => (await api("PUT", "/ingress", { body })).body;
    const settings = { email: "ops@example.com", acmeDirectory: "https://ca.test/directory" };
    await enable(settings);
    await api("DELETE", "/ingress");
    expect(await enable({})).toMatchObject({ enabled: true, ...settings });
    expect(await enable({ email: null })).toMatchObject({ ...settings, email: null });
    expect((await enable({ acmeDirectory: "http://ca.test/" })).error.message).toContain("https://");
    expect((await enable({ acmeDirectory: "https://me:pw@ca.test/" })).error.message).toContain("no user or password");
  });
});

describe("an order", () => {
  it("brings one node the account's key, whose thumbprint every proxy's node has", async () => {
    const { cluster, b, order, sections } = await anOpenOrder();
    await cluster.api("PUT", "/ingress", { body: { email: "ops@example.com" } });
    const key = await exportJWK(await importPKCS8(order.secret, "ES256", { extractable: true }));
    const { certificates, orders } = await sections(b);
    expect([certificates.thumbprint, orders]).toEqual([await calculateJwkThumbprint(key), undefined]);
  });

  it("is ended only by its own node, and only once", async () => {
    const { cluster, a, b, sections, end } = await anOpenOrder();
    await end(b, certificate("another's"));
    await end(b, { failure: { refusal: "no" } });
    expect((await cluster.get("/ingress")).domains).toMatchObject([{ state: "pending", certificate: null }]);
    expect((await end(a, certificate("x".repeat(LIMITS.certificateBytes + 1)))).status).toBe(400);
    await end(a, certificate());
    expect((await end(a, certificate("a repeat"))).status).toBe(200);
    expect((await sections(b)).certificates.certificates).toEqual([PEM]);
  });
});

describe("the ingress's keys", () => {
  it("are in no read, no export, no stored row and no answer to a node without a proxy", async () => {
    const { cluster, a, c, order, sections, end } = await anOpenOrder();
    const reads = ["/ingress", "/events", "/services", "/tasks", "/nodes", "/secrets", "/status", "/metrics"];
    const { client } = clientWith(env.MUSTER_KEY, cluster);
    const everything = async () => {
      const answers = await Promise.all(reads.map((route) => cluster.api("GET", route)));
      expect(answers.filter(({ status }) => status !== 200)).toEqual([]);
      return JSON.stringify([answers, await Array.fromAsync(client.exportCluster()), await sections(c)]);
    };
    const whileOpen = await everything();
    await end(a, certificate());
    const seen = whileOpen + (await everything());
    expect(seen).toContain(`${HOST} has a certificate`);
    for (const secret of ["PRIVATE KEY", btoa(PEM), order.secret.split("\n")[1]]) expect(seen).not.toContain(secret);
    expect(await sections(c)).not.toHaveProperty("routes");
  });

  it("are encrypted anew by a rekey, and open once the old key has gone", async () => {
    const { cluster, a, order, end } = await anOpenOrder();
    await end(a, certificate());
    await cluster.deploy({ name: "blog", replicas: 0, domains: [{ host: "blog.example.com" }] });
    const [both, fresh] = [`${FRESH_KEY},${env.MUSTER_KEY}`, FRESH_KEY].map((keys) => clientWith(keys, cluster));
    await expect(fresh.client.rekey()).rejects.toThrow("put that back in MUSTER_KEY");
    expect(await both.client.rekey()).toMatchObject({ resealed: 2 });

    let sequence = 100;
    const sync = async ({ fetch }, token) => {
      const report = {
        host: a.host,
        tasks: a.assignments.tasks.map((one) => ({ ...one, state: "running", restarts: 0 })),
      };
      const body = JSON.stringify({
        session: "s",
        bootId: "b",
        sequence: ++sequence,
        reportHash: "abc",
        report,
        holds: {},
      });
      const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
      return (await fetch(`https://muster/v1/clusters/${cluster.name}/sync`, { method: "POST", headers, body })).json();
    };
    const { certificates, orders } = await sync(fresh, (await sync(both, a.token)).token);
    expect(certificates.certificates).toEqual([PEM]);
    expect(orders.requests).toMatchObject([{ host: "blog.example.com", secret: order.secret }]);
  });
});
