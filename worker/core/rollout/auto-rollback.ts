import { isMigration } from "../services/completion.ts";
import { setOutcome } from "../services/history.ts";
import { isRestorable, rollBack } from "../services/rollback.ts";
import type { ServiceRecord } from "../state/records.ts";
import type { State } from "../state/state.ts";
import { policyOf } from "./update-policy.ts";

/** Pauses or rolls back a rollout that has had too many failures. */
export function haltIfFailing(state: State, service: ServiceRecord, now: number): void {
  const { name } = service.spec;
  const rollout = state.rollouts.get(name);
  if (rollout?.state !== "updating" || rollout.failures === 0) return;
  const { allowedFailures, failureAction } = policyOf(state, service);
  if (rollout.failures <= allowedFailures) return;

  setOutcome(state, service, "failed");
  const good = state.revisionsOf(name).findLast((one) => one.outcome === "completed" && isRestorable(state, one));
  if (failureAction === "rollback" && good) {
    rollBack(state, service, good, now, { failure: rollout.lastFailure });
    return;
  }
  const fallback = isMigration(state, service) ? undefined : (rollout.fallback ?? good?.specHash);
  state.putRollout(name, { ...rollout, state: "paused", failure: rollout.lastFailure, fallback });
  const message = `revision ${service.revision} of service ${name} is paused: ${rollout.lastFailure}`;
  state.journal.log({ type: "rollout.paused", service: name, message });
}
