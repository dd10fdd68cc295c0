import { describe, expect, it } from "vitest";
import { PONG } from "../../streams/wire.ts";
import { Relay } from "./relay.ts";

function aSide(node?) {
  const heard = [];
  return {
    party: { node, heardAt: 0, activeAt: 0 },
    heard,
    send: (data) => heard.push(data),
    close: () => heard.push("(closed)"),
  };
}

function aRelay(kind, nodes, idleMs = 3_600_000) {
  const [client, agents] = [aSide(), nodes.map(aSide)];
  const relay = new Relay({ kind, idleMs, node: "a", openedAt: 0 }, [client]);
  for (const agent of agents) relay.addAgent(agent.party.node, agent);
  return { relay, client, agents };
}

/** Runs its checks until one ends the session, with these sides answering each. */
function runUntilEnd(relay, answering) {
  for (let now = relay.nextCheck(0); ; now = relay.nextCheck(now)) {
    const reason = relay.check(now);
    if (reason) return [now, reason];
    for (const side of answering) relay.receive(side, PONG, now);
  }
}

describe("a relay", () => {
  it("ends a session whose agent never comes, or whose side falls silent", () => {
    const alone = aRelay("exec", []);
    expect(runUntilEnd(alone.relay, [alone.client])).toEqual([20_000, "node a didn't join the session in 20s"]);
    const cut = aRelay("exec", ["a"]);
    expect(runUntilEnd(cut.relay, [cut.client])).toEqual([30_000, "the connection to node a was lost: it fell silent"]);
    const asleep = aRelay("exec", ["a"]);
    expect(runUntilEnd(asleep.relay, asleep.agents)).toEqual([30_000, "the client was dropped: it fell silent"]);
  });

  it("counts idle time from the last traffic either way, which pongs aren't", () => {
    const { relay, client, agents } = aRelay("exec", ["a"], 60_000);
    relay.receive(agents[0], new ArrayBuffer(6), 5_000);
    expect(runUntilEnd(relay, [client, ...agents])).toEqual([65_000, "the session was idle for 1m"]);
  });

  it("of stats passes nothing to a node but the request for a sample", () => {
    const { relay, client, agents } = aRelay("stats", ["a", "b"]);
    for (const data of ['{"type":"command","command":["id"]}', new ArrayBuffer(9), '{"type":"sample"}'])
      relay.receive(client, data, 0);
    expect(agents.map(({ heard }) => heard)).toEqual([['{"type":"sample"}'], ['{"type":"sample"}']]);
  });

  it("of stats lets no node speak for another, or end the session", () => {
    const { relay, client, agents } = aRelay("stats", ["a", "b"]);
    for (const data of ['{"type":"ended"}', '{"type":"stats","rows":[7]}', '{"type":"stats","rows":[],"node":"b"}'])
      expect(relay.receive(agents[0], data, 0)).toBeUndefined();
    expect(relay.drop(agents[0])).toBeUndefined();
    expect(client.heard.map(JSON.parse)).toEqual([
      { type: "stats", rows: [], node: "a" },
      { type: "left", node: "a" },
    ]);
  });
});
