import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { FEATURES } from "../../schemas/protocol/template.ts";
import { app } from "./app.ts";

export const ADMIN = env.MUSTER_ADMIN_TOKEN;

/** A real request to the Worker. A string body is sent as it is. */
export async function send(method, path, { token = ADMIN, body = undefined, headers = {} } = {}) {
  const request = new Request(`http://muster${path}`, {
    method,
    headers: { ...(token ? { authorization: `Bearer ${token}` } : {}), "content-type": "application/json", ...headers },
    body: typeof body === "string" || body === undefined ? body : JSON.stringify(body),
  });
  const response = await app.fetch(request, env);
  const text = await response.text();
  const isJson = response.headers.get("content-type")?.includes("json");
  return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined };
}

const randomName = () => crypto.randomUUID().replaceAll("-", "");

/** A new cluster, and a way to call its routes. */
export async function aCluster(settings = {}) {
  const name = `c${randomName()}`;
  await send("POST", "/v1/clusters", { body: { name, ...settings } });
  const api = (method, route, options?) => send(method, `/v1/clusters/${name}${route}`, options);
  return {
    name,
    api,
    inside: (work) => runInDurableObject(env.CLUSTER.getByName(name), (_, state) => work(state)),
    /** Wipes the object's memory, as an eviction does. */
    restart: () =>
      runInDurableObject(env.CLUSTER.getByName(name), (_, state) => state.abort("restart")).catch(() => {}),
    get: async (route) => (await api("GET", route)).body,
    token: async (role, fields = {}) => (await api("POST", "/tokens", { body: { role, ...fields } })).body,
    deploy: (spec) => api("POST", "/services", { body: { image: "web:1", ...spec } }),
    join: (node) => aNode(api, node),
  };
}

/** Speaks the agent's protocol by hand, one sync at a time. */
async function aNode(api, name) {
  const { token, nodeId } = (await api("POST", "/join", { body: { name, joinKey: randomName() } })).body;
  const host = {
    agentVersion: "0",
    features: FEATURES,
    platform: { os: "linux", arch: "amd64" },
    capacity: { cpus: 4, memoryBytes: 2 ** 32 },
    labels: {},
    runtimes: [{ name: "docker", healthy: true }],
  };
  const node = { token, nodeId, host, assignments: undefined, sync, report, runEverything };
  let [sequence, reportHash] = [0, undefined];

  async function sync(fields = {}) {
    const body = {
      session: "s",
      bootId: "b",
      sequence: ++sequence,
      reportHash,
      holds: { assignments: node.assignments?.hash },
    };
    const answer = await api("POST", "/sync", { token: node.token, body: { ...body, ...fields } });
    node.assignments = answer.body.assignments ?? node.assignments;
    return answer;
  }
  function report(tasks) {
    reportHash = randomName();
    return sync({ report: { host, tasks } });
  }
  async function runEverything(fields = {}) {
    await report([]);
    return report(node.assignments.tasks.map((task) => ({ ...task, state: "running", restarts: 0, ...fields })));
  }
  await report([]);
  return node;
}
