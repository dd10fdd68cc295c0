import type { Revision, Service } from "../../../schemas/api/service.ts";
import { isJob } from "../../../schemas/spec/modes.ts";
import { messageOf, timestamp } from "../primitives/format.ts";
import { unmetDependencies } from "../services/dependencies.ts";
import { slotsOfRun } from "../services/jobs.ts";
import { staleValuesIn, staleValuesOf } from "../services/value-versions.ts";
import {
  type RevisionRecord,
  type RolloutRecord,
  type ServiceRecord,
  type SlotRecord,
  visibleTasks,
} from "../state/records.ts";
import type { State } from "../state/state.ts";
import { taskStatus } from "../tasks/status.ts";
import { dataNotes } from "./data-notes.ts";
import { describeError } from "./explain.ts";
import { progressOf } from "./progress.ts";

export function serviceView(state: State, service: ServiceRecord, now: number): Service {
  const { id, spec, revision, version } = service;
  const rollout = state.rollouts.get(spec.name);
  let error = state.errors.get(spec.name)?.message;
  let condition = unknownCondition(service);
  try {
    condition = conditionOf(state, service, now);
  } catch (thrown) {
    // Lists, the status and alerts all come through here, and must go on for the other services.
    error ??= messageOf(thrown);
  }
  return {
    id,
    name: spec.name,
    mode: spec.mode,
    image: spec.image ?? null,
    ...condition,
    ...(error !== undefined && { state: "blocked", reason: describeError(error) }),
    error: error ?? null,
    rollout: rollout ? rolloutView(state, service, rollout) : null,
    stack: spec.stack ?? null,
    digest: state.templates.get(service.specHash)?.digest ?? null,
    revision,
    version,
    spec,
    createdAt: state.wallClock.timestamp(service.createdAt),
    updatedAt: state.wallClock.timestamp(service.updatedAt),
  };
}

type Condition = Pick<
  Service,
  "running" | "upToDate" | "completed" | "lost" | "desired" | "state" | "reason" | "job" | "staleValues" | "notes"
>;

const unknownCondition = (service: ServiceRecord): Condition => ({
  running: 0,
  upToDate: 0,
  completed: 0,
  lost: 0,
  desired: service.spec.replicas ?? 0,
  state: "blocked",
  reason: "",
  job: isJob(service.spec) ? jobView(service, []) : null,
  staleValues: [],
  notes: [],
});

function conditionOf(state: State, service: ServiceRecord, now: number): Condition {
  const { spec } = service;
  const run = service.runs?.at(-1);
  const counts = { running: 0, upToDate: 0, completed: 0, lost: 0 };
  for (const slot of state.slotsOf(spec.name)) {
    for (const task of visibleTasks(slot)) {
      const status = taskStatus(state, slot, task, now).state;
      if (status === "lost" || (status === "completed" && slot.run === run?.run)) counts[status] += 1;
      if (status === "running") counts.running += 1;
      if (status === "running" && task.specHash === service.specHash) counts.upToDate += 1;
    }
  }
  const slots = slotsOfRun(state, service, run?.run);
  const assumed = spec.replicas ?? 1;
  return {
    ...counts,
    desired: (run ?? spec).replicas ?? slots.filter((slot) => slot.task || slot.completion).length,
    ...(service.skipped && { desired: assumed, completed: assumed }),
    ...progressOf(state, service, slots, now),
    job: isJob(spec) ? jobView(service, slots) : null,
    staleValues: staleValuesOf(state, service),
    notes: notesOn(state, service),
  };
}

export const notesOn = (state: State, service: ServiceRecord) =>
  service.skipped ? ["a rollback brought it back, so it counts as completed and isn't run"] : dataNotes(state, service);

/** Each once, however many ways lead to it. */
export const awaitedNames = (state: State, service: ServiceRecord) =>
  service.gated ? [...new Set(Array.from(unmetDependencies(state, service), ({ service }) => service.spec.name))] : [];

/** Fewer tasks run than should, or it is a global service with nowhere to run. */
export const isShort = ({ mode, job, running, completed, desired }: Service) =>
  !job && (running + completed < desired || (mode === "global" && desired === 0));

const rolloutView = (
  state: State,
  service: ServiceRecord,
  { state: rolloutState, rolledBackFrom, failures, failure, canaries, startedAt }: RolloutRecord,
): Service["rollout"] => ({
  state: rolloutState,
  rolledBackFrom: rolledBackFrom ?? null,
  failures,
  failure: failure ?? null,
  waitsFor: awaitedNames(state, service),
  canaries: canaries?.length ?? 0,
  startedAt: state.wallClock.timestamp(startedAt),
});

function jobView({ runs, nextRunAt, spec, skipped }: ServiceRecord, slots: SlotRecord[]): Service["job"] {
  const counted = slots.filter(({ task, completion }) => task || completion || spec.mode === "job");
  const failed = counted.find(({ completion }) => completion?.state === "failed")?.completion;
  const hasEnded = counted.length >= (runs?.at(-1)?.replicas || 1) && counted.every(({ completion }) => completion);
  return {
    run: runs?.at(-1)?.run ?? 0,
    exitCode: skipped ? 0 : hasEnded ? (failed ? failed.exitCode || 1 : 0) : null,
    nextRunAt: nextRunAt === undefined ? null : timestamp(nextRunAt),
  };
}

export const revisionView = (
  state: State,
  { revision, createdAt, cause, outcome, specHash, spec }: RevisionRecord,
): Revision => ({
  revision,
  createdAt: state.wallClock.timestamp(createdAt),
  cause,
  outcome: outcome ?? null,
  digest: state.templates.get(specHash)?.digest ?? null,
  staleValues: [...new Set(staleValuesIn(state, state.templateOf({ specHash })).map(({ key }) => key))],
  spec,
});
