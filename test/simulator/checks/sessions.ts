import type { State } from "../../../worker/core/state/state.ts";
import type { World } from "../world/world.ts";
import { ensure } from "./violation.ts";

const RULE = "sessions end";

/** None outlives its token, its task's node, or a one-off task's service. */
export function sessionsHaveGrounds(state: State): void {
  for (const { id, kind, tokenId, task } of state.sessions.values()) {
    ensure(tokenId === undefined || state.tokens.has(tokenId), RULE, () => `${id} outlives its token`);
    if (!task) continue;
    const status = state.nodes.get(task.nodeId)?.status ?? "removed";
    ensure(!["down", "left", "removed"].includes(status), RULE, () => `${id} is on a node that is ${status}`);
    ensure(kind !== "run" || state.services.has(task.service), RULE, () => `${id} outlives its service`);
  }
}

/** Every client has left by the time that the faults stop. */
export function checkSessionsEnd({ controlPlane, hosts }: World): void {
  const [stored] = controlPlane.memory?.sessions.keys() ?? [];
  ensure(stored === undefined, RULE, () => `${stored} is still on record`);
  for (const { name, sessions } of hosts) {
    ensure(!sessions?.attended.size, RULE, () => `${name} still attends ${[...(sessions?.attended.keys() ?? [])]}`);
  }
}
