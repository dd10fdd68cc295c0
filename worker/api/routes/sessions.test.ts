import { runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { describe, expect, it, vi } from "vitest";
import { FEATURES } from "../../../schemas/protocol/template.ts";
import { SUBPROTOCOL } from "../../../streams/wire.ts";
import { app } from "../app.ts";
import { aCluster } from "../client.fixture.ts";

const eventually = (check) => vi.waitFor(check, { timeout: 20_000 });

async function aTask() {
  const cluster = await aCluster({ downAfter: "1h" });
  const node = await cluster.join("a");
  await cluster.deploy({ name: "web" });
  await node.runEverything({ containerId: "c" });
  const open = async (token?, kind = "exec") =>
    (await cluster.api("POST", "/sessions", { token, body: { kind, target: "web" } })).body;
  async function connect(path, headers) {
    const url = `http://muster/v1/clusters/${cluster.name}/sessions/${path}`;
    const response = await app.fetch(new Request(url, { headers: { upgrade: "websocket", ...headers } }), env);
    const [socket, heard] = [response.webSocket, []];
    if (socket) socket.binaryType = "arraybuffer";
    socket?.accept();
    socket?.addEventListener(
      "message",
      ({ data }) => void heard.push(typeof data === "string" ? JSON.parse(data) : data),
    );
    return { status: response.status, socket, heard };
  }
  return {
    cluster,
    node,
    open,
    join: ({ id, ticket }) => connect(id, { "sec-websocket-protocol": `${SUBPROTOCOL}, ticket.${ticket}` }),
    attend: ({ id }, { token } = node) => connect(`${id}/agent`, { authorization: `Bearer ${token}` }),
    stored: () => cluster.inside(({ storage }) => storage.sql.exec("SELECT key FROM sessions").toArray()),
  };
}

describe("a ticket", () => {
  it("opens its own session, once, and is no token", async () => {
    const { cluster, open, join } = await aTask();
    const [session, other] = [await open(), await open()];
    expect((await join({ ...other, ticket: session.ticket })).status).toBe(403);
    expect((await join({ ...session, ticket: (await cluster.token("admin")).token })).status).toBe(401);
    expect((await cluster.api("GET", "/services", { token: session.ticket })).status).toBe(401);
    const both = await Promise.all([join(session), join(session)]);
    expect(both.map(({ status }) => status).sort()).toEqual([101, 401]);
  });

  it("dies with its token", async () => {
    const { cluster, open, join } = await aTask();
    const { id, token } = await cluster.token("deploy");
    const session = await open(token);
    await cluster.api("DELETE", `/tokens/${id}`);
    expect((await join(session)).status).toBe(401);
  });

  it("is refused for an agent from before sessions", async () => {
    const { node, open } = await aTask();
    Object.assign(node.host, { agentVersion: "0.1.0", features: FEATURES.filter((name) => name !== "sessions") });
    await node.runEverything({ containerId: "c" });
    expect((await open()).error.message).toBe(
      "task web.1 is on node a, and its agent, 0.1.0, is too old for sessions: upgrade it",
    );
    expect((await open(undefined, "run")).error.message).toContain("a: its agent, 0.1.0, is too old");
  });
});

describe("a session's relay", () => {
  it("takes only its task's node, passes bytes on, and keeps nothing", async () => {
    const { cluster, open, join, attend, stored } = await aTask();
    const session = await open();
    expect((await attend(session)).status).toBe(404);
    const client = await join(session);
    expect((await attend(session, await cluster.join("b"))).status).toBe(404);
    const agent = await attend(session);
    agent.socket.send(new Uint8Array([0, 255, 7]));
    await eventually(() => expect(client.heard).toHaveLength(2));
    expect([client.heard[0], [...new Uint8Array(client.heard[1])]]).toEqual([{ type: "connected" }, [0, 255, 7]]);

    client.socket.close();
    await eventually(() => expect(agent.heard).toEqual([{ type: "ended", reason: "the client has gone" }]));
    expect(await stored()).toEqual([]);
    const left = ({ storage }) => Promise.all([[...storage.kv.list()], storage.getAlarm()]);
    const relay = env.SESSION.getByName(session.id);
    await eventually(async () =>
      expect(await runInDurableObject(relay, (_, state) => left(state))).toEqual([[], null]),
    );
  });

  it("that was restarted tells the cluster by its alarm", async () => {
    const { open, join, stored } = await aTask();
    const session = await open();
    await join(session);
    const relay = () => env.SESSION.getByName(session.id);
    await runInDurableObject(relay(), (_, state) => state.abort("restart")).catch(() => {});
    await runDurableObjectAlarm(relay());
    expect(await stored()).toEqual([]);
  });

  it("ends when its cluster is removed, and no export holds it", async () => {
    const { cluster, open, join } = await aTask();
    const session = await open();
    const client = await join(session);
    const { id } = (await cluster.api("POST", "/exports")).body;
    const { text } = await cluster.get(`/exports/${id}/parts/0`);
    expect([text.includes('"table":"sessions"'), text.includes(session.id)]).toEqual([true, false]);
    await cluster.api("DELETE", "?force=true");
    await eventually(() => expect(client.heard).toEqual([{ type: "ended", reason: "the cluster was removed" }]));
  });
});
