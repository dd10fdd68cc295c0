// Which anonymous volume a task gets. Records are in the order in which their volumes were made.
import { type TaskIdentity, taskKey } from "../../schemas/protocol/sync.ts";
import type { Launch } from "../runtimes/runtime.ts";
import type { VolumeRecord } from "../storage/state-files.ts";
import { traitsOf } from "./mounts.ts";

export const slotOf = ({ service, slot }: TaskIdentity) => `${service}/${slot}`;

export const isHeldBy = (record: VolumeRecord, task: TaskIdentity) => taskKey(record.task) === taskKey(task);

/** Whether the launch is of the same slot of the same service, and may take over what that has. */
export const isHeir = (launch: Launch, { task, serviceId = launch.serviceId, scratch, superseded }: VolumeRecord) =>
  slotOf(task) === slotOf(launch) && serviceId === launch.serviceId && !scratch && !superseded && !launch.freshVolumes;

/** The volume that this very task had last, or else the slot's, unless a task may still write to that. */
export function volumeFor(
  records: VolumeRecord[],
  launch: Launch,
  target: string,
  mayWrite: (task: TaskIdentity) => boolean,
): VolumeRecord | undefined {
  const { driver, scratch } = traitsOf(launch, target);
  const fitting = records.filter((record) => record.target === target && record.driver === driver);
  const own = fitting.find((record) => isHeldBy(record, launch) && !(record.scratch && record.superseded));
  if (own || scratch) return own;
  // A slot has two only during a start-first update, and until that succeeds the older one counts.
  const slots = fitting.find((record) => isHeir(launch, record));
  return slots && !mayWrite(slots.task) ? slots : undefined;
}

/**
 * Where a slot has two volumes for one path, that of a task which is no longer assigned gives way. So a start-first
 * update that succeeds leaves the slot its new volumes, and one that is called off leaves it the old ones.
 */
export function supersede(records: VolumeRecord[], isAssigned: (task: TaskIdentity) => boolean): void {
  const placeOf = ({ task, target }: VolumeRecord) => `${slotOf(task)}${target}`;
  const taken = new Set(records.filter(({ task, superseded }) => !superseded && isAssigned(task)).map(placeOf));
  for (const record of records) if (!isAssigned(record.task) && taken.has(placeOf(record))) record.superseded = true;
}
