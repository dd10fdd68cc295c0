import type { PageQuery } from "../../../schemas/api/page.ts";
import type { Task, TaskFilter } from "../../../schemas/api/task.ts";
import type { SlotRecord } from "../../core/state/records.ts";
import { taskRows } from "../../core/views/tasks.ts";
import { type Context, findNode, findService } from "./context.ts";
import { page } from "./paging.ts";

/** A space sorts before any character of a name, so a service's slots stay together. */
export const slotOrder = ({ service, run = 0, key }: SlotRecord) => `${service} ${run} ${key}`;

function listTasks({ state, now }: Context, query: TaskFilter & PageQuery) {
  const node = query.node === undefined ? undefined : findNode(state, query.node);
  const slots = () =>
    node ? state.slotsOn(node.id) : query.service ? state.slotsOf(query.service) : state.slots.values();
  const rowsOf = taskRows(state, now);
  const matches = (task: Task) =>
    task.service === (query.service ?? task.service) &&
    task.node === (node?.name ?? task.node) &&
    task.state === (query.state ?? task.state) &&
    (query.stack === undefined || state.services.get(task.service)?.spec.stack === query.stack);
  return page(slots, query, slotOrder, (slot) => rowsOf(slot).filter(matches));
}

export const taskOperations = {
  listTasks,

  serviceTasks: (context: Context, { name, ...query }: { name: string } & PageQuery) =>
    listTasks(context, { ...query, service: findService(context.state, name).spec.name }),
};
