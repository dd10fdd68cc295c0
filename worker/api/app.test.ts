import { describe, expect, it } from "vitest";
import * as z from "zod";
import { Cluster } from "../../schemas/api/cluster.ts";
import { Event } from "../../schemas/api/event.ts";
import { Node } from "../../schemas/api/node.ts";
import routeTable from "../../schemas/api/routes.ts?raw";
import { ExplainRow, Service } from "../../schemas/api/service.ts";
import { Grid, Status } from "../../schemas/api/status.ts";
import { Task } from "../../schemas/api/task.ts";
import { Volume } from "../../schemas/api/volume.ts";
import { aCluster, send } from "./client.fixture.ts";

describe("the API", () => {
  it("describes itself, with no token", async () => {
    expect((await send("GET", "/healthz", { token: "" })).body.status).toBe("ok");
    const { openapi, paths, components } = (await send("GET", "/openapi.json", { token: "" })).body;
    expect(openapi).toBe("3.1.0");
    expect(paths["/v1/clusters/{cluster}/services/{name}/tasks"].get.operationId).toBe("serviceTasks");
    expect(components.schemas.ServiceSpec).toMatchObject({ required: ["name"], additionalProperties: false });
  });

  // The compiler finds a route that the table lacks, but not the reverse. Types can't be listed, so this reads the text.
  it("serves every route in the table that the client is typed by", async () => {
    const { paths } = (await send("GET", "/openapi.json", { token: "" })).body;
    const served = Object.keys(paths).flatMap((path) =>
      Object.keys(paths[path]).map((method) => `${method.toUpperCase()} ${path}`),
    );
    const listed = [...routeTable.matchAll(/^ {2}"(.+?)":/gm)].map(([, route]) => route);
    expect(listed.sort()).toEqual(served.sort());
  });

  it("answers with exactly what its schemas say", async () => {
    const cluster = await aCluster();
    const node = await cluster.join("a");
    const mounts = [{ type: "volume", source: "data", target: "/data" }];
    await cluster.deploy({ name: "web", replicas: 2, ports: [{ target: 80, published: 80 }], mounts });
    await node.runEverything();
    const lists = {
      "/nodes": Node,
      "/services": Service,
      "/tasks": Task,
      "/events": Event,
      "/volumes": Volume,
      "/services/web/explain": ExplainRow,
    };
    const schemas = [
      ...Object.entries(lists).map(([route, schema]) => [route, z.array(schema).min(1)]),
      ...Object.entries({ "": Cluster, "/status": Status, "/grid": Grid }),
    ];
    for (const [route, schema] of schemas) {
      const body = await cluster.get(route);
      expect(schema.parse(body), route).toEqual(body);
    }
  });

  it("keeps two clusters apart, though their names are alike", async () => {
    const [one, two] = [await aCluster(), await aCluster()];
    const nodes = [await one.join("a"), await two.join("a")];
    for (const cluster of [one, two]) await cluster.deploy({ name: "web", mode: "global" });
    for (const node of nodes) await node.runEverything();
    const before = await two.get("/tasks");
    await one.api("DELETE", "/nodes/a?force=true");
    await one.api("DELETE", "/services/web");
    expect([await one.get("/tasks"), await two.get("/tasks")]).toEqual([[], before]);
    expect(before).toMatchObject([{ node: "a", state: "running" }]);
    expect([(await nodes[0].report([])).status, (await nodes[1].report([])).status]).toEqual([410, 200]);
  });

  it("lists clusters, `default` among them, until they are removed", async () => {
    const { name, api } = await aCluster({ downAfter: "30s" });
    const listed = async () => (await send("GET", "/v1/clusters")).body;
    expect(await listed()).toContainEqual(expect.objectContaining({ name: "default" }));
    expect((await listed()).find((one) => one.name === name).settings).toMatchObject({
      downAfter: "30s",
      pruneAfter: "60s",
    });
    expect((await send("POST", "/v1/clusters", { body: { name } })).status).toBe(409);
    await api("DELETE", "");
    expect((await listed()).map((one) => one.name)).not.toContain(name);
  });

  it("refuses a stale write, a second creation, a new name and a new mode", async () => {
    const { api, deploy } = await aCluster();
    const { spec } = (await deploy({ name: "web" })).body;
    const put = async (query, fields) =>
      (await api("PUT", `/services/web${query}`, { body: { ...spec, ...fields } })).body;
    expect((await put("?ifVersion=1", { image: "web:2" })).version).toBe(2);
    expect((await put("?ifVersion=1", { image: "web:3" })).error.code).toBe("stale_version");
    expect((await deploy({ name: "web" })).body.error.code).toBe("name_taken");
    expect((await put("", { name: "new" })).error.message).toContain("can't be renamed");
    expect((await put("", { mode: "global", replicas: undefined })).error.message).toContain("mode: can't change");
  });

  it("pages a list by key, so that a change in between repeats and skips nothing", async () => {
    const { api, deploy, get } = await aCluster();
    for (const name of ["a", "a-b", "b1", "b01"]) await deploy({ name, replicas: 11 });
    const whole = await get("/tasks");
    const paged = [];
    for (let query = "?limit=7"; query; ) {
      const { body, headers } = await api("GET", `/tasks${query}`);
      expect(body.length).toBeLessThanOrEqual(7);
      paged.push(...body);
      if (paged.length === 14) await api("DELETE", "/services/a");
      query = /<(.*)>; rel="next"/.exec(headers.get("link"))?.[1];
    }
    expect(paged).toEqual(whole);
    expect(whole.slice(8, 12).map(({ slot }) => slot)).toEqual([9, 10, 11, 1]);
  });

  it("holds a request for changes until there is one", async () => {
    const { get, deploy } = await aCluster();
    const { cursor } = await get("/changes");
    expect(await get(`/changes?cursor=${cursor}&wait=10ms`)).toEqual({ cursor });
    const waiting = get(`/changes?cursor=${cursor}&wait=60s`);
    await deploy({ name: "web" });
    expect((await waiting).cursor).not.toBe(cursor);
  });

  it("filters events", async () => {
    const { get, deploy, join } = await aCluster();
    await join("a");
    await deploy({ name: "web" });
    const types = async (query) => (await get(`/events?${query}`)).map(({ type }) => type);
    expect(await types("type=node")).toEqual(["node.joined", "node.ready"]);
    expect(await types("service=web&node=a")).toEqual(["task.assigned"]);
    expect(await types("limit=1")).toEqual(["task.assigned"]);
    expect(await types("after=1&limit=1")).toEqual(["node.joined"]);
    expect(await types("before=2")).toEqual(["cluster.created"]);
  });
});

describe("sync", () => {
  it("is held while nothing changes, and answered when something does", async () => {
    const cluster = await aCluster({ downAfter: "1h" });
    const node = await cluster.join("a");
    const held = node.sync();
    await cluster.deploy({ name: "web" });
    expect((await held).body).toMatchObject({
      status: "synced",
      heartbeatMs: 1_200_000,
      assignments: { tasks: [{ service: "web" }] },
    });
  });

  it("asks for a report that it lacks before it sends any assignments", async () => {
    const cluster = await aCluster();
    const node = await cluster.join("a");
    await cluster.deploy({ name: "web" });
    expect((await node.sync({ reportHash: "unseen" })).body).toEqual({
      status: "send-report",
      heartbeatMs: 3_333,
      spreadMs: 3,
    });
  });

  it("ignores fields that it doesn't know", async () => {
    const node = await (await aCluster()).join("a");
    const report = { host: { ...node.host, gpus: 2 }, tasks: [], weather: "fine" };
    expect((await node.sync({ report, reportHash: "new", holds: { tides: "x" }, later: true })).body.status).toBe(
      "synced",
    );
  });

  it("sends an upgraded agent its assignments again, since the old one dropped the fields that it didn't know", async () => {
    const cluster = await aCluster();
    const node = await cluster.join("a");
    await cluster.deploy({ name: "web" });
    await node.runEverything();
    expect((await node.report([])).body.assignments).toBeUndefined();
    node.host.agentVersion = "2";
    expect((await node.report([])).body.assignments.tasks).toHaveLength(1);
  });

  it("lets a node see and report only its own tasks", async () => {
    const cluster = await aCluster();
    const [a, b] = [await cluster.join("a"), await cluster.join("b")];
    await cluster.deploy({ name: "web", constraints: ["node.name==a"], env: { PRIVATE: "x" } });
    await a.runEverything();
    await b.report(a.assignments.tasks.map((task) => ({ ...task, state: "failed", restarts: 9 })));
    expect(b.assignments).toMatchObject({ tasks: [] });
    expect(b.assignments.templates).toEqual({});
    expect(await cluster.get("/tasks")).toMatchObject([{ node: "a", state: "running", restarts: 0 }]);
  });
});
