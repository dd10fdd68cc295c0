import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import { aCluster, send } from "./client.fixture.ts";

describe("bad input", () => {
  it.each([
    [{ replica: 2 }, "replica: unknown field"],
    [{ resources: { limits: { memory: 1 } } }, "resources.limits.memory: unknown field"],
    [{ name: undefined }, "name: is required"],
    [{ name: "a b" }, "name: must start with a letter or digit"],
    [{ name: "x".repeat(64) }, "name: must have at most 63 characters"],
    [{ replicas: -1 }, "replicas: must be at least 0"],
    [{ replicas: 1e9 }, `replicas: must be at most ${LIMITS.replicas}`],
    [{ image: "Web; rm -rf" }, "image: must be an image reference"],
    [{ stopGracePeriod: "10" }, "stopGracePeriod: must be a duration with a unit"],
    [{ fenceAfter: "1s" }, "fenceAfter: must be between 3s and 24h"],
    [{ ports: [{ target: 70_000 }] }, "ports[0].target: must be at most 65535"],
    [{ constraints: ["node.labels.a=b"] }, "constraints[0]: must compare with == or !="],
    [{ env: { "A=B": "" } }, "env.A=B: must be a variable's name"],
    [{ env: { A: "\0" } }, "env.A: must not hold a NUL"],
    [{ mode: "global", replicas: 2 }, "replicas: doesn't apply to a global service"],
  ])("in a spec gets a 400 that names the field, and changes nothing: %j", async (fields, message) => {
    const cluster = await aCluster();
    const { status, body } = await cluster.deploy({ name: "web", ...fields });
    expect([status, body.error.code]).toEqual([400, "invalid_request"]);
    expect(body.error.message).toContain(message);
    expect(await cluster.get("/events")).toHaveLength(1);
  });

  it.each([
    ['{"name": "web",', {}, 400, "the body is not valid JSON"],
    ["", {}, 400, "the body is not valid JSON"],
    ["name=web", { "content-type": "application/x-www-form-urlencoded" }, 400, "Content-Type: application/json"],
    ['{"name":"web","image":"w","env":{"__proto__":"x"}}', {}, 400, "__proto__: can't be used as a key"],
    ['{"name":"web","image":"w","env":{"\\u005f_proto__":"x"}}', {}, 400, "__proto__: can't be used as a key"],
    ["[".repeat(100_000) + "]".repeat(100_000), {}, 400, ""],
    [" ".repeat(LIMITS.bodyBytes + 1), {}, 413, "at most 1048576 bytes"],
  ])("as a body is refused with its cause (%#)", async (body, headers, status, message) => {
    const answer = await (await aCluster()).api("POST", "/services", { body, headers });
    expect([answer.status, answer.body.error.message]).toEqual([status, expect.stringContaining(message)]);
  });

  it.each([
    ["/v1/clusters/a%20b/nodes", 400, "cluster: must start"],
    ["/v1/clusters/default/services/%1b%5b2J", 400, "name: must start"],
    ["/v1/clusters/default/tasks?stat=lost", 400, "stat: unknown field"],
    ["/v1/clusters/default/events?limit=many", 400, "limit:"],
    ["/v1/clusters/default/services/absent", 404, "there is no service absent"],
    ["/v3/anything", 404, "there is no route GET /v3/anything"],
  ])("in the address %s gets %i", async (path, status, message) => {
    const answer = await send("GET", path);
    expect([answer.status, answer.body.error.message]).toEqual([status, expect.stringContaining(message)]);
  });

  it("stays text on its way through storage", async () => {
    const cluster = await aCluster();
    const env = { A: `'); DROP TABLE services; -- "\\ \u{1f600} \ud800 $(id)`, constructor: "x" };
    await cluster.deploy({ name: "constructor", env });
    await cluster.get(`/events?type=${encodeURIComponent("' OR 1=1 --")}`).then((events) => expect(events).toEqual([]));
    await cluster.restart();
    expect((await cluster.get("/services/constructor")).spec.env).toEqual(env);
  });

  it("can't take a cluster past its limit on size", async () => {
    const cluster = await aCluster();
    await cluster.deploy({ name: "one" });
    const many = { name: "many", replicas: LIMITS.clusterSize / 1.5, ports: [{ target: 80 }, { target: 81 }] };
    expect((await cluster.deploy(many)).body.error).toEqual({
      code: "limit_reached",
      message: expect.stringContaining("at most 120000, and this would take it from 1 to 120001"),
    });
  });

  it("that is arbitrary, damaged or cut short never gets a 500, and a refusal writes nothing", async () => {
    const cluster = await aCluster({ downAfter: "1h" });
    const node = await cluster.join("a");
    const spec = {
      name: "web",
      image: "web:1",
      replicas: 2,
      env: { A: "1" },
      ports: [{ target: 80, published: 80 }],
      mounts: [{ type: "volume", source: "data", target: "/d" }],
      constraints: ["node.labels.a!=b"],
      resources: { reservations: { cpus: 1 } },
      restart: { delay: "1s" },
    };
    await cluster.deploy(spec);
    const task = { service: "web", slot: "1", specHash: "a", state: "running", hostPorts: [80], restarts: 0 };
    const sync = {
      session: "s",
      bootId: "b",
      sequence: 9,
      reportHash: "h",
      holds: {},
      report: { host: node.host, tasks: [task] },
    };
    const requests = fc.constantFrom(
      { method: "POST", route: "/services", valid: { ...spec, name: "other" } },
      { method: "PUT", route: "/services/web", valid: spec },
      { method: "POST", route: "/services/web/scale", valid: { replicas: 1 } },
      {
        method: "PATCH",
        route: "/nodes/a",
        valid: { availability: "pause", addLabels: { a: "c" }, removeLabels: ["x"] },
      },
      { method: "PATCH", route: "", valid: { pruneAfter: "1h", forgetAfter: null } },
      { method: "POST", route: "/tokens", valid: { role: "read", expiresIn: "1h" } },
      { method: "POST", route: "/webhooks", valid: { name: "hook", url: "ftp://nowhere" } },
      { method: "POST", route: "/join", valid: { name: "b", joinKey: "0123456789abcdef" } },
      { method: "POST", route: "/sync", valid: sync, token: node.token },
    );
    /** Replaces the value that is visited nth. */
    const graft = (valid, nth, value) => {
      let visits = 0;
      return JSON.stringify(valid, (key, part) => (key !== "reportHash" && ++visits === nth ? value : part));
    };
    const damages = fc.oneof(
      fc.tuple(fc.nat(25), fc.jsonValue({ maxDepth: 2 })).map(
        ([nth, value]) =>
          (valid) =>
            graft(valid, nth, value),
      ),
      fc.tuple(fc.nat(25), fc.string({ unit: "binary" })).map(
        ([nth, text]) =>
          (valid) =>
            graft(valid, nth, text),
      ),
      fc.nat(200).map((length) => (valid) => JSON.stringify(valid).slice(0, length)),
    );
    const cursor = async () => (await cluster.get("/changes")).cursor;
    const statuses = new Set();

    const property = fc.asyncProperty(requests, damages, async ({ method, route, valid, token }, damage) => {
      sync.sequence += 1;
      sync.reportHash = `h${sync.sequence}`;
      const body = damage(valid);
      const before = await cursor();
      const { status } = await cluster.api(method, route, { body, token });
      statuses.add(status);
      expect(status).toBeLessThan(500);
      if (status >= 400) expect(await cursor()).toBe(before);
    });
    await fc.assert(property, { seed: 1, numRuns: 250 });
    expect([...statuses]).toEqual(expect.arrayContaining([200, 400]));
  });
});
