import type { ServiceRecord, SlotRecord } from "./records.ts";
import type { SlotEditor } from "./slot-editor.ts";
import type { State } from "./state.ts";
import { taskStatus } from "./status.ts";

const PARALLELISM = 1;

/** A task that crashes as it starts is seen running for a moment, which must not count as success. */
const MONITOR_MS = 1_000;

/** Whether another slot that is serving may be disturbed. */
export const hasBudget = (state: State, service: ServiceRecord) =>
  state.handoversOf(service.spec.name).size < PARALLELISM;

export function handoverDeadline({ handover }: SlotRecord): number | undefined {
  return handover?.runningSince === undefined ? undefined : handover.runningSince + MONITOR_MS;
}

/** Takes a replacement a step further: the old task gives way, and the new one proves itself. */
export function advanceHandover(editor: SlotEditor): void {
  const { state, slot, now } = editor;
  const { task, previous, handover } = slot;
  if (!task || !handover) return;
  const { state: taskState, reported } = taskStatus(state, slot, task, now);
  const working = taskState === "running" || taskState === "completed";

  if (previous && (handover.order === "start-first" ? working : reported?.state === "prepared")) {
    editor.retire(previous, `task ${task.id} replaces it`);
  }
  if (!working) {
    if (handover.runningSince !== undefined) editor.set({ handover: { order: handover.order } });
  } else if (handover.runningSince === undefined || handover.restarts !== reported?.restarts) {
    editor.set({ handover: { ...handover, runningSince: now, restarts: reported?.restarts } });
  } else if (now >= handover.runningSince + MONITOR_MS) {
    editor.set({ handover: undefined });
  }
}
