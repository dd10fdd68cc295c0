import type { NodeUpdate } from "../../../schemas/api/node.ts";
import type { PageQuery } from "../../../schemas/api/page.ts";
import { toMs } from "../../../schemas/primitives/duration.ts";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import type { JoinRequest } from "../../../schemas/protocol/sync.ts";
import { RequestError } from "../../common/request-error.ts";
import { forget } from "../../core/nodes/failure-detector.ts";
import { removeNode } from "../../core/orchestrator/node-removal.ts";
import { reconcile } from "../../core/orchestrator/reconcile.ts";
import { someOf } from "../../core/primitives/format.ts";
import { hash, same } from "../../core/primitives/hash.ts";
import { isLive, type NodeRecord } from "../../core/state/node-records.ts";
import type { State } from "../../core/state/state.ts";
import { networkViews } from "../../core/views/network.ts";
import { nodeView } from "../../core/views/nodes.ts";
import { describeHome, releaseHome } from "../../core/volumes/homes.ts";
import { type Context, checkLimit, findNode } from "./context.ts";
import { page } from "./paging.ts";
import { checkLabelGrowth, checkRoomForNode, hasRoomForNode } from "./totals.ts";

const DRAIN_MS = 5 * 60_000;

type Named = { node: string };

/** Records of departed nodes must never keep a live host out. */
function makeRoom(state: State): void {
  const departed = [...state.nodes.values()].filter((node) => !isLive(node)).sort((a, b) => a.since - b.since);
  const oldest = departed.find((node) => state.homesOn(node.id).size === 0);
  if (oldest) forget(state, oldest);
  else checkRoomForNode(state);
}

/** With its last ping, which may have arrived unnoticed. */
function viewOf({ state, now, doorbells }: Context, node: NodeRecord, networkOf = networkViews(state)) {
  doorbells.listenTo(state, [node.id], now);
  return nodeView(state, node, now, networkOf);
}

export const nodeOperations = {
  listNodes(context: Context, query: PageQuery) {
    const networkOf = networkViews(context.state);
    return page(
      () => context.state.nodes.values(),
      query,
      ({ name }) => name,
      (node) => [viewOf(context, node, networkOf)],
    );
  },

  getNode: (context: Context, { node }: Named) => viewOf(context, findNode(context.state, node)),

  join({ state, store, now }: Context, { name, joinKey }: JoinRequest) {
    // A hash, because ids are public, and whoever has the key can get the node's token.
    const id = hash(`${state.cluster.id}/${name}/${joinKey}`, 8);
    const joined = { clusterId: state.cluster.id, nodeId: id };
    const holder = state.nodeNamed(name);
    if (holder?.id === id && holder.status !== "left") return joined;
    const tombstone = holder?.id === id ? `node ${name} has left` : store.tombstone(id);
    if (tombstone !== undefined) throw new RequestError("node_removed", tombstone);
    if (holder && isLive(holder)) {
      const remedy = "choose another with --name, wait until that node is down, or remove it";
      throw new RequestError("name_taken", `the name ${name} belongs to a node that is ${holder.status}: ${remedy}`);
    }
    if (!holder && !hasRoomForNode(state)) makeRoom(state);

    if (holder) removeNode(state, holder, "was removed, because another host joined under its name", now);
    state.liveness.joined(id, now);
    state.putNode({
      id,
      name,
      joinedAt: now,
      status: "initializing",
      since: now,
      availability: "active",
      labelOverrides: {},
      lastSeen: now,
      lapses: [],
    });
    state.journal.log({ type: "node.joined", node: name, message: `node ${name} joined` });
    return joined;
  },

  updateNode(context: Context, update: Named & NodeUpdate) {
    const { state, now } = context;
    const old = findNode(state, update.node);
    const { availability = old.availability, addLabels = {}, removeLabels = [] } = update;
    const overrides = new Map(Object.entries(old.labelOverrides));
    for (const key of removeLabels) {
      if (Object.hasOwn(old.host?.labels ?? {}, key)) overrides.set(key, null);
      else overrides.delete(key);
    }
    for (const [key, value] of Object.entries(addLabels)) overrides.set(key, value);
    checkLimit(overrides.size, LIMITS.labels, "labels on a node");
    const wanted = update.drainDeadline === undefined ? old.drainDeadline : now + toMs(update.drainDeadline);
    const drainDeadline = availability === "drain" ? (wanted ?? now + DRAIN_MS) : undefined;
    if (update.moveVolumes && availability !== "drain")
      throw new RequestError("invalid_request", "moveVolumes: applies only to a drain");
    // Asking again has the moves that failed tried again.
    const askedAt = update.moveVolumes === undefined ? old.movesVolumesSince : update.moveVolumes ? now : undefined;
    const movesVolumesSince = availability === "drain" ? askedAt : undefined;
    const node = {
      ...old,
      availability,
      drainDeadline,
      movesVolumesSince,
      labelOverrides: Object.fromEntries(overrides),
    };
    checkLimit(JSON.stringify(node.labelOverrides).length, LIMITS.labelsLength, "characters in a node's labels");
    checkLabelGrowth(state, old, node);

    if (!same(node, old)) {
      const what =
        availability === old.availability && drainDeadline === old.drainDeadline && !update.moveVolumes
          ? "had its labels changed"
          : `was set to ${availability}`;
      state.putNode(node);
      state.journal.log({ type: "node.updated", node: node.name, message: `node ${node.name} ${what}` });
      reconcile(state, now);
    }
    return viewOf(context, findNode(state, node.name));
  },

  removeNode({ state, now }: Context, { node: name, force }: Named & { force: boolean }) {
    const node = findNode(state, name);
    const homes = [...state.homesOn(node.id)];
    const data = someOf(homes.map(describeHome));
    if (!force && isLive(node)) {
      const remedy = 'run "muster agent leave" on it, or pass --force';
      const risk = data && `. It holds ${data}, whose services would then start with no data`;
      throw new RequestError("conflict", `node ${node.name} is ${node.status}, not down: ${remedy}${risk}`);
    }
    if (!force && data) {
      const remedy =
        "restore or release that data first, or pass --force to let its services start elsewhere with no data";
      throw new RequestError("conflict", `node ${node.name} holds the data of ${data}: ${remedy}`);
    }
    removeNode(state, node, "was removed from the cluster", now);
    for (const home of homes) releaseHome(state, home);
  },
};
