import type { Assignment, Assignments } from "../../schemas/sync.ts";
import { hash } from "./hash.ts";
import { assignedTasks } from "./records.ts";
import type { State } from "./state.ts";

export interface NodeOrders {
  assignments: Assignments;
  /** The ids of tasks that were taken off the node, and aren't yet known to have stopped. */
  retired: string[];
  /** The shortest lease among its tasks; Infinity if none is fenced. */
  fenceAfterMs: number;
}

export const ordersFor = (state: State, nodeId: string): NodeOrders => state.derive(nodeId, makeOrders);

function makeOrders(state: State, nodeId: string): NodeOrders {
  const tasks: Assignment[] = [];
  const templates: Assignments["templates"] = {};
  const retired: { id: string; retiredAt: number }[] = [];
  let fenceAfterMs = Infinity;
  for (const slot of state.slotsOn(nodeId)) {
    for (const { id, nodeId: on, specHash, hostPorts, standby } of assignedTasks(slot)) {
      if (on !== nodeId) continue;
      tasks.push({ id, service: slot.service, slot: slot.key, specHash, hostPorts: [...hostPorts], standby });
      templates[specHash] = state.templateOf({ specHash });
      fenceAfterMs = Math.min(fenceAfterMs, templates[specHash].fenceAfterMs ?? Infinity);
    }
    for (const { id, nodeId: on, retiredAt } of slot.retired) if (on === nodeId) retired.push({ id, retiredAt });
  }
  for (const list of [tasks, retired]) list.sort((a, b) => (a.id < b.id ? -1 : 1));
  // With the retired tasks in the hash, an agent that holds it has heard of their retirement, and
  // can't merely be holding an equal list from before they were assigned.
  const assignments = { hash: hash(JSON.stringify([tasks, retired])), tasks, templates };
  return { assignments, retired: retired.map(({ id }) => id), fenceAfterMs };
}
