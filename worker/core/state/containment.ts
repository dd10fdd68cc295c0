// A throw while reconciling is a bug of Muster's. It blocks the service that met it, and nothing else.

import type { EventType } from "../../../schemas/api/event.ts";
import { messageOf } from "../primitives/format.ts";
import type { ErrorRecord } from "./records.ts";
import { WHOLE_CLUSTER } from "./records.ts";
import type { State } from "./state.ts";

const FIRST_RETRY_MS = 5_000;
const MAX_RETRY_MS = 5 * 60_000;

/**
 * Runs one step of a service's work, or of the whole cluster's. If it throws, its writes are undone, the error is
 * recorded, and that step is left out until the service is tried again. Its other steps go on. Returns whether it was done.
 */
export function contain(state: State, owner: string, step: string, now: number, work: () => void): boolean {
  const { failedSteps, retries } = state.dirty;
  if (failedSteps.get(owner).has(step)) return false;
  const savepoint = state.journal.savepoint();
  try {
    work();
    return true;
  } catch (error) {
    state.rollBack(savepoint);
    const isFirst = failedSteps.get(owner).size === 0;
    failedSteps.add(owner, step);
    if (!isFirst) return false;
    const { since } = recordError(state, owner, error, now);
    retries.set(owner, now + Math.min(Math.max(now - since, FIRST_RETRY_MS), MAX_RETRY_MS));
    return false;
  }
}

function recordError(state: State, owner: string, error: unknown, now: number): ErrorRecord {
  const old = state.errors.get(owner);
  const record = { message: messageOf(error), since: old?.since ?? now };
  if (old?.message === record.message) return old;
  state.putPlain("errors", owner, record);
  state.journal.errors.push(error);
  log(state, owner, "error.raised", `can't be reconciled: ${record.message}`);
  return record;
}

/** Marks all the work of those whose time has come, or whose service has changed. */
export function retryFailedSteps(state: State, now: number): void {
  const { failedSteps, retries, specs, reports } = state.dirty;
  const changed = [...failedSteps.keys()].filter((owner) => specs.has(owner));
  for (const owner of [...retries.takeDue(now), ...changed]) {
    retries.set(owner, Infinity);
    for (const step of [...failedSteps.get(owner)]) failedSteps.delete(owner, step);
    if (owner === WHOLE_CLUSTER) state.markEverything();
    else state.markService(owner);
    for (const nodeId of state.reports.keys()) reports.add(nodeId);
  }
}

/** Call it once all marked work has been done. */
export function clearMendedErrors(state: State): void {
  for (const owner of state.errors.keys()) {
    if (state.dirty.failedSteps.get(owner).size > 0) continue;
    state.putPlain("errors", owner, undefined);
    if (owner === WHOLE_CLUSTER || state.services.has(owner)) log(state, owner, "error.cleared", "is reconciled again");
  }
}

function log(state: State, owner: string, type: EventType, what: string): void {
  const service = owner === WHOLE_CLUSTER ? undefined : owner;
  state.journal.log({ type, service, message: `${service ? `service ${service}` : "the cluster"} ${what}` });
}
