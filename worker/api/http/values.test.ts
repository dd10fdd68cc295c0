import { env } from "cloudflare:workers";
import { describe, expect, it } from "vitest";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { app } from "../app.ts";
import { ADMIN, aCluster } from "../client.fixture.ts";

const DATA = btoa("correct horse battery staple");

async function aNodeWithASecret() {
  const cluster = await aCluster({ downAfter: "1h" });
  const [a, b] = [await cluster.join("a"), await cluster.join("b")];
  await cluster.api("POST", "/secrets", { body: { name: "password", data: DATA } });
  await cluster.api("POST", "/registries", { body: { host: "GHCR.io", username: "me", password: "hunter2" } });
  await cluster.deploy({
    name: "web",
    image: "ghcr.io/me/web",
    constraints: ["node.name==a"],
    secrets: [{ source: "password" }],
  });
  return { cluster, a, b };
}

describe("a secret", () => {
  it("reaches the node that needs it, and is in no other answer and nowhere in storage", async () => {
    const { cluster, a, b } = await aNodeWithASecret();
    const { secrets } = (await a.report([])).body;
    expect(Object.values(secrets.values)).toEqual([DATA]);
    expect(secrets.registries).toEqual({ "ghcr.io": { username: "me", password: "hunter2" } });

    const stored = await cluster.inside(({ storage: { sql } }) =>
      [...sql.exec("SELECT name FROM sqlite_master WHERE type = 'table' AND substr(name, 1, 1) != '_'")].map(
        ({ name }) => [...sql.exec(`SELECT * FROM "${name}"`)],
      ),
    );
    const routes = [
      "/secrets",
      "/registries",
      "/services",
      "/services/web/revisions",
      "/tasks",
      "/events",
      "/secrets/password",
    ];
    const elsewhere = JSON.stringify([stored, (await b.report([])).body, await Promise.all(routes.map(cluster.get))]);
    expect(elsewhere).toContain("secret password");
    expect(elsewhere).not.toMatch(new RegExp(`${DATA}|correct horse|hunter2`));
  });

  it("saved again with the same content is no new version, before and after a change of key", async () => {
    const { cluster } = await aNodeWithASecret();
    const withKeys = async (MUSTER_KEY, route, body = {}) => {
      const headers = { authorization: `Bearer ${ADMIN}`, "content-type": "application/json" };
      const request = { method: "POST", headers, body: JSON.stringify(body) };
      return (await app.request(`/v1/clusters/${cluster.name}${route}`, request, { ...env, MUSTER_KEY })).json();
    };
    const fresh = "a-key-that-is-new-to-this-cluster";
    const again = { name: "password", data: DATA };
    expect((await withKeys(`${fresh},${env.MUSTER_KEY}`, "/secrets", again)).version).toBe(1);
    expect((await withKeys(fresh, "/rekey")).error.message).toContain("put that back in MUSTER_KEY");
    expect(await withKeys(`${fresh},${env.MUSTER_KEY}`, "/rekey")).toMatchObject({ resealed: 2, nodes: ["a", "b"] });
    expect((await withKeys(fresh, "/secrets", again)).version).toBe(1);
  });

  it("may be as large as the limit, and no larger", async () => {
    const { api, get } = await aCluster();
    const save = (bytes) => api("POST", "/configs", { body: { name: "big", data: btoa("x".repeat(bytes)) } });
    expect((await save(LIMITS.valueBytes)).status).toBe(200);
    expect(atob((await get("/configs/big")).data)).toHaveLength(LIMITS.valueBytes);
    expect((await save(LIMITS.valueBytes + 3)).body.error.message).toBe("data: must be at most 512000 bytes");
  });
});
