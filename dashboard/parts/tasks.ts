import type { Task, TaskState } from "../../schemas/api/task.ts";
import { slotKey } from "../../schemas/spec/modes.ts";

const UP: TaskState[] = ["running", "unhealthy", "starting"];

export const nameOf = ({ service, slot, run }: Task) => `${service}.${slotKey(String(slot), run ?? undefined)}`;

/** Whether it has a container or process to enter or to measure. */
export const isUp = ({ state, containerId }: Task) => UP.includes(state) && containerId !== null;
