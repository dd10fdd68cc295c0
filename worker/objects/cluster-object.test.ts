import { describe, expect, it, vi } from "vitest";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import { aCluster, send } from "../api/client.fixture.ts";

const query = (cluster, sql) => cluster.inside(({ storage }) => storage.sql.exec(sql).toArray());

describe("a cluster's object", () => {
  it("takes a silent node down and prunes its task by its own alarms, and then sets none", async () => {
    const cluster = await aCluster({ downAfter: "1s", pruneAfter: "1s" });
    await cluster.deploy({ name: "web", mode: "global" });
    await (await cluster.join("a")).runEverything();
    // Straight from storage: a request would reconcile.
    await vi.waitFor(async () => expect(await query(cluster, "SELECT key FROM slots")).toEqual([]), {
      timeout: 20_000,
    });
    const story = await query(cluster, "SELECT type FROM events ORDER BY id DESC LIMIT 3");
    expect(story.map(({ type }) => type)).toEqual(["task.pruned", "task.lost", "node.down"]);
    expect(await cluster.inside(({ storage }) => storage.getAlarm())).toBeNull();
  });

  it("shows the same state after it loses its memory, and a node carries on", async () => {
    const cluster = await aCluster({ downAfter: "1h" });
    const node = await cluster.join("a");
    await cluster.deploy({ name: "web", replicas: 3, ports: [{ target: 80 }] });
    await node.runEverything();
    const views = () => Promise.all(["/tasks", "/services", "/events"].map(cluster.get));
    const before = await views();
    const { hash } = node.assignments;
    await cluster.restart();
    expect(await views()).toEqual(before);
    expect((await node.sync({ holds: {} })).body.assignments.hash).toBe(hash);
  });

  it("stores thousands of slots in one commit, and logs only so many of them", async () => {
    const cluster = await aCluster({ downAfter: "1h" });
    for (const name of ["a", "b", "c"]) await cluster.join(name);
    await cluster.deploy({ name: "web", replicas: 4_000 });
    await cluster.restart();
    expect((await cluster.get("/status")).tasks).toMatchObject({ starting: 3 * LIMITS.tasksPerNode, pending: 1_000 });
    expect(await cluster.get("/events?limit=1")).toMatchObject([{ message: "2800 more task events happened at once" }]);
  });

  it("refuses storage that a newer version wrote, and leaves it alone", async () => {
    const cluster = await aCluster();
    await query(cluster, "UPDATE schema_version SET version = 99");
    await cluster.restart();
    const { status, body } = await cluster.deploy({ name: "web" });
    expect([status, body.error.message]).toEqual([503, expect.stringContaining("a newer Muster wrote this cluster")]);
    expect(
      await query(cluster, "SELECT version, (SELECT count(*) FROM services) AS services FROM schema_version"),
    ).toEqual([{ version: 99, services: 0 }]);
  });

  it("that can't be read is listed with the cause, beside the others", async () => {
    const [broken, sound] = [await aCluster(), await aCluster()];
    await query(broken, "UPDATE schema_version SET version = 99");
    await broken.restart();
    const { body } = await send("GET", "/v1/clusters");
    expect(body.find(({ name }) => name === broken.name).error).toContain("a newer Muster wrote this cluster");
    expect(body.find(({ name }) => name === sound.name)).toEqual(await sound.get(""));
  });

  it("keeps a webhook's URL and secret only encrypted", async () => {
    const cluster = await aCluster();
    const { body } = await cluster.api("POST", "/webhooks", {
      body: { name: "chat", url: "http://localhost:1/T0/private" },
    });
    const everything = JSON.stringify([
      await query(cluster, "SELECT * FROM webhooks"),
      await cluster.get("/webhooks"),
      await cluster.get("/events"),
    ]);
    expect(everything).toContain("http://localhost:1");
    expect(everything).not.toMatch(new RegExp(`private|${body.secret.slice(6, 20).replace(/\W/g, ".")}`));
  });
});
