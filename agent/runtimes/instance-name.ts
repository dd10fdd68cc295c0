import { createHash } from "node:crypto";
import { type TaskIdentity, taskKey } from "../../schemas/protocol/sync.ts";
import type { Owner } from "./runtime.ts";

/** Always the same for one task on one node, so a repeated create can't make two, and nodes can share an engine. */
export function instanceName(owner: Owner, task: TaskIdentity): string {
  const hash = createHash("sha256").update(`${owner.clusterId}/${owner.node}/${taskKey(task)}`);
  return `${task.service}.${task.slot}.${hash.digest("hex").slice(0, 10)}`;
}

/** A container's labels can't be changed, so its name says that it is kept, and since when. */
export const keptName = (name: string, failedAt: number) => `${name}.failed-${Math.ceil(failedAt)}`;

/** The date in a kept instance's name. Undefined for any other name. */
export function failedAtOf(name: string): number | undefined {
  const digits = /\.failed-(\d{1,15})$/.exec(name)?.[1];
  return digits === undefined ? undefined : Number(digits);
}
