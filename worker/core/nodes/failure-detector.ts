import type { NodeStatus } from "../../../schemas/api/node.ts";
import { formatDuration } from "../../../schemas/primitives/duration.ts";
import type { RuntimeName } from "../../../schemas/protocol/template.ts";
import { soonest } from "../primitives/deadlines.ts";
import type { NodeRecord } from "../state/records.ts";
import type { State } from "../state/state.ts";

const BRAKE_MS = 5 * 60_000;
const BRAKE_MIN_NODES = 3;

// In units of `downAfter`. At its default: three lapses in ten minutes, then a steady minute.
const FLAP_LAPSES = 3;
const FLAP_WINDOW = 60;
const FLAP_STEADY_AFTER = 6;

export const isLive = (node: NodeRecord) => node.status !== "down" && node.status !== "left";

/** No agent's session has this id. */
export const ANY_SESSION = "";

/** It was imported, and hasn't checked in since. Its agent may be any number of sessions further on. */
export const isAwaited = (node: NodeRecord) => node.session?.id === ANY_SESSION;

/** No sync of this node was received later than this. */
export function silentSince(state: State, node: NodeRecord): number {
  if (!isLive(node)) return node.silentSince ?? node.since;
  return Math.max(state.presence.get(node.id)?.heardAt ?? state.loadedAt, state.listeningSince);
}

export const lastSeen = (state: State, node: NodeRecord) => state.presence.get(node.id)?.heardAt ?? node.lastSeen;

export function hasDoorbell(state: State, node: NodeRecord): boolean {
  const presence = state.presence.get(node.id);
  return isLive(node) && presence !== undefined && presence.pollingSince === undefined;
}

/** Why the node can't run, or tell the truth about, tasks of this runtime. */
export function whyUnusable(node: NodeRecord, runtime: RuntimeName): string | undefined {
  if (node.status === "down") return "the node is down";
  if (node.status === "left") return "the node has left";
  if (node.status === "initializing") return "the node hasn't reported yet";
  const health = node.host?.runtimes.find(({ name }) => name === runtime);
  if (health) return health.healthy ? undefined : (health.error ?? `the ${runtime} runtime is unhealthy`);
  return runtime === "process" ? "its agent wasn't started with --allow-process" : `it has no ${runtime} runtime`;
}

export function describeStatus(node: NodeRecord): string {
  if (node.status === "down") return `it didn't check in for ${formatDuration(node.since - (node.silentSince ?? 0))}`;
  if (node.status === "left") return "its agent left the cluster";
  if (node.status === "initializing") return "waiting for its first report";
  const troubles = node.host?.runtimes.flatMap(({ error }) => error ?? []) ?? [];
  if (isAwaited(node)) troubles.push("it hasn't checked in since the cluster was imported");
  if (node.steadyAt !== undefined) troubles.push("it has been flapping, and gets no new replicas until it is steady");
  return troubles.join("; ");
}

/** Changes a node's status, with all that goes with it. */
export function setStatus(state: State, old: NodeRecord, status: NodeStatus, at: number): NodeRecord {
  const { downAfterMs } = state.timings;
  const lapses = [...old.lapses, ...(old.status === "ready" ? [at] : [])]
    .filter((lapse) => lapse > at - FLAP_WINDOW * downAfterMs)
    .slice(-FLAP_LAPSES);
  const flapping = status === "ready" && lapses.length === FLAP_LAPSES;
  const gone = status === "down" || status === "left";
  const sequence = state.presence.get(old.id)?.sequence ?? state.reports.get(old.id)?.sequence ?? 0;
  const node: NodeRecord = {
    ...old,
    status,
    since: at,
    lapses,
    lastSeen: lastSeen(state, old),
    silentSince: gone ? silentSince(state, old) : undefined,
    session: old.session && { ...old.session, sequence: Math.max(old.session.sequence, sequence) },
    steadyAt: flapping ? at + FLAP_STEADY_AFTER * downAfterMs : undefined,
    brakedUntil: status === "initializing" ? old.brakedUntil : undefined,
  };
  state.putNode(node);
  if (gone) state.putReport(node.id, undefined);
  if (status !== "initializing") {
    const why = status === "ready" || status === "left" ? "" : `: ${describeStatus(node)}`;
    const message = `node ${node.name} ${status === "left" ? "left" : `is ${status}`}${why}`;
    state.journal.log({ type: `node.${status}`, node: node.name, message });
  }
  return node;
}

/** Brings the marked nodes' statuses up to `now`. */
export function reviewNodes(state: State, ids: Iterable<string>, now: number): void {
  let braking: boolean | undefined;
  for (const id of ids) {
    const node = state.nodes.get(id);
    if (!node) {
      for (const deadlines of [state.dirty.silences, state.dirty.nodeDeadlines]) deadlines.set(id, Infinity);
      continue;
    }
    planReview(state, node, now);
    if (isLive(node) && now >= downAt(state, node)) {
      braking ??= engageBrake(state, now);
      // Dated by the deadline, so that a late alarm delays nothing that follows from it.
      const down = setStatus(state, node, "down", downAt(state, node));
      if (braking) state.putNode({ ...down, brakedUntil: now + BRAKE_MS });
    } else if (now >= forgetAt(state, node) && !isHome(state, node)) {
      forget(state, node);
    } else if (now >= (node.steadyAt ?? Infinity)) {
      state.putNode({ ...node, steadyAt: undefined });
    } else if (now >= (node.brakedUntil ?? Infinity)) {
      state.putNode({ ...node, brakedUntil: undefined });
    }
  }
}

/** Leaves no tombstone, so the host may join again by itself. */
export function forget(state: State, node: NodeRecord): void {
  state.deleteNode(node);
  state.journal.log({ type: "node.forgotten", node: node.name, message: `node ${node.name} was forgotten` });
}

export function planReview(state: State, node: NodeRecord, now: number): void {
  const { silences, nodeDeadlines } = state.dirty;
  silences.set(node.id, isLive(node) ? downAt(state, node) : Infinity);
  nodeDeadlines.set(node.id, soonest(now, [forgetAt(state, node), node.steadyAt, node.brakedUntil]));
}

/** When the cluster shrinks so does `downAfter`, but a node is judged by the one that held when it checked in. */
export const patienceFor = (state: State, node: NodeRecord) =>
  Math.max(state.timings.downAfterMs, state.presence.get(node.id)?.downAfterMs ?? 0);

const downAt = (state: State, node: NodeRecord) => silentSince(state, node) + patienceFor(state, node);

/** Never while the brake is keeping slots for it. */
const forgetAt = (state: State, node: NodeRecord) =>
  isLive(node) ? Infinity : Math.max(node.since + state.timings.forgetAfterMs, node.brakedUntil ?? 0);

export const isHome = (state: State, node: NodeRecord) =>
  [...state.volumes.values()].some(({ nodeId }) => nodeId === node.id);

/** When most nodes fall silent together, the fault is probably between them and us. */
function engageBrake(state: State, now: number): boolean {
  const { downAfterMs } = state.timings;
  const nodes = [...state.nodes.values()];
  const recent = nodes.filter(
    (node) => node.status === "ready" || (node.lapses.at(-1) ?? -Infinity) > now - downAfterMs,
  );
  const silent = recent.filter((node) => node.status !== "left" && now - silentSince(state, node) >= downAfterMs / 2);
  if (silent.length < BRAKE_MIN_NODES || silent.length * 2 <= recent.length) return false;
  if (nodes.every((node) => node.brakedUntil === undefined)) {
    const held = `their replicas won't be replaced for ${formatDuration(BRAKE_MS)}`;
    const message = `${silent.length} of ${recent.length} nodes fell silent together, so ${held}`;
    state.journal.log({ type: "cluster.braked", message });
  }
  return true;
}
