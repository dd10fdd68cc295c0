import { createHash } from "node:crypto";
import { type TaskIdentity, taskKey } from "../../schemas/sync.ts";
import type { Owner } from "./runtime.ts";

/** Always the same for one task on one node, so a repeated create can't make two, and nodes can share an engine. */
export function instanceName(owner: Owner, task: TaskIdentity): string {
  const hash = createHash("sha256").update(`${owner.clusterId}/${owner.node}/${taskKey(task)}`);
  return `${task.service}.${task.slot}.${hash.digest("hex").slice(0, 10)}`;
}
