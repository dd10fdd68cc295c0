import { formatDuration } from "../../../schemas/primitives/milliseconds.ts";
import type { SlotRecord } from "../state/records.ts";
import type { State } from "../state/state.ts";
export const BRAKE_MS = 5 * 60_000;
const BRAKE_MIN_NODES = 3;

/** When most nodes fall silent together, the fault is probably between them and us. */
export function engageBrake(state: State, now: number): boolean {
  const { downAfterMs } = state.timings;
  const nodes = [...state.nodes.values()];
  const recent = nodes.filter(
    (node) => node.status === "ready" || (node.lapses.at(-1) ?? -Infinity) > now - downAfterMs,
  );
  const silent = recent.filter(
    (node) => node.status !== "left" && now - state.liveness.silentSince(node) >= downAfterMs / 2,
  );
  if (silent.length < BRAKE_MIN_NODES || silent.length * 2 <= recent.length) return false;
  if (nodes.every((node) => node.brakedUntil === undefined)) {
    const held = `their replicas won't be replaced for ${formatDuration(BRAKE_MS)}`;
    const message = `${silent.length} of ${recent.length} nodes fell silent together, so ${held}`;
    state.journal.log({ type: "cluster.braked", message });
  }
  return true;
}

/** Whether the brake is keeping this empty slot for a node that may yet return. */
export function isHeld(state: State, { hold }: SlotRecord, now: number): boolean {
  const status = hold && hold.replaceAt > now ? state.nodes.get(hold.nodeId)?.status : undefined;
  return status === "down" || status === "initializing";
}
