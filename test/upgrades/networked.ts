// A second cluster, with the network on. All its nodes are scripted: a real agent would change this machine's network.
import assert from "node:assert";
import type { MusterClient } from "../../client/index.ts";
import type { StackSpecInput } from "../../schemas/api/stack.ts";
import type { Tunnel } from "../../schemas/protocol/mesh.ts";
import { eventually } from "../support/muster.ts";
import { factsOf } from "./fixture.ts";
import { aScriptedNode } from "./scripted-node.ts";

export const NETWORKED = "wired";

export type Networked = Awaited<ReturnType<typeof populateNetworked>>;

const on = (node: string) => ({ constraints: [`node.hostname==${node}`], update: { monitor: "0s" } });

const STACK: StackSpecInput = {
  services: [
    { name: "front", image: "front:1", replicas: 2, ...on("a") },
    { name: "store", image: "store:1", ...on("b"), networks: [{ name: "back", aliases: ["db"] }] },
    { name: "stats", image: "stats:1", ...on("b"), network: "host" },
  ],
};

const tunnel = (number: number): Tunnel => ({
  publicKey: Buffer.alloc(32, number).toString("base64"),
  port: 51_820 + number,
  address: `192.0.2.${number}`,
});

export async function networkFactsOf(api: MusterClient) {
  return {
    ...(await factsOf(api)),
    subnets: (await api.listNodes()).map(({ network }) => network?.subnet),
    addresses: (await api.listTasks()).map(({ address }) => address),
  };
}

export async function populateNetworked(api: MusterClient) {
  await api.createCluster({ name: api.cluster, downAfter: "1h", network: "wireguard", networkRange: "10.64.0.0/14" });
  const { token } = await api.createToken({ role: "join" });
  // This leaves a gap, so that subnets which were handed out anew would differ.
  await aScriptedNode(api, token, "gone", { tunnel: tunnel(1) });
  const nodes = [
    await aScriptedNode(api, token, "a", { tunnel: tunnel(2), asked: ["other"] }),
    await aScriptedNode(api, token, "b", { tunnel: { ...tunnel(3), publicAddress: "198.51.100.3" } }),
  ];
  await api.removeNode("gone", { force: true });

  await api.applyStack("site", STACK);
  await api.createService({ name: "other", image: "other:1", ...on("b") });
  await eventually(async () => {
    for (const node of nodes) await node.obey();
    assert.deepEqual(new Set((await api.listServices()).map(({ state }) => state)), new Set(["converged"]));
  });
  const syncs = await Promise.all(nodes.map((node) => node.record()));
  return { stack: STACK, syncs, facts: await networkFactsOf(api) };
}
