import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { nextTime } from "../../../schemas/spec/cron.ts";
import { isGlobal } from "../../../schemas/spec/modes.ts";
import { same } from "../primitives/hash.ts";
import { taskSize } from "../state/cluster-size.ts";
import type { JobRun, ServiceRecord } from "../state/service-records.ts";
import type { State } from "../state/state.ts";
import type { SlotEditor } from "../tasks/slot-editor.ts";
import { reportOf, taskStatus } from "../tasks/status.ts";

/** Runs that have ended and are kept, with their containers and so their logs. */
export const ENDED_RUNS_KEPT = 2;

/** An agent has been trying to pull or start it for a minute and a half by then. */
const MAX_START_FAILURES = 10;

export const slotsOfRun = (state: State, { spec }: ServiceRecord, run: number | undefined) =>
  [...state.slotsOf(spec.name)].filter((slot) => slot.run === run);

export function hasEnded(state: State, service: ServiceRecord, { run, replicas = 0 }: JobRun): boolean {
  const slots = slotsOfRun(state, service, run);
  return isGlobal(service.spec)
    ? slots.every((slot) => slot.completion || !slot.task)
    : slots.filter((slot) => slot.completion).length >= replicas;
}

const hasBegun = (state: State, service: ServiceRecord, { run }: JobRun) =>
  slotsOfRun(state, service, run).some(
    (slot) => slot.completion || (slot.task && reportOf(state, slot, slot.task)?.containerId),
  );

const fewer = (one?: number, other = Infinity) => one && Math.min(one, other);

/** While a release waits, a schedule goes on with what it had. */
const hashOfNextRun = ({ keeps, specHash }: ServiceRecord) => keeps?.specHash ?? specHash;

function withNewRun(service: ServiceRecord, kept: readonly JobRun[], now: number): ServiceRecord {
  const { spec, runs } = service;
  const run = (runs?.at(-1)?.run ?? 0) + 1;
  return {
    ...service,
    runs: [...kept, { run, specHash: hashOfNextRun(service), replicas: spec.replicas, startedAt: now }],
  };
}

/** Stores a service, and logs the run that it may have gained. */
export function putServiceWithRuns(state: State, service: ServiceRecord): void {
  const { name } = service.spec;
  const run = service.runs?.at(-1)?.run;
  if (run !== state.services.get(name)?.runs?.at(-1)?.run) {
    state.journal.log({ type: "job.started", service: name, message: `run ${run} of job ${name} has started` });
  }
  state.putService(name, service);
}

/** A job whose spec has changed. Without a schedule it runs anew; with one, a run that is under way goes on. */
export function withRuns(
  state: State,
  old: ServiceRecord | undefined,
  service: ServiceRecord,
  now: number,
  runNow: boolean,
): ServiceRecord {
  const { schedule, replicas } = service.spec;
  if (schedule) {
    const wallTime = state.wallClock.at(now);
    const planned = old && same(old.spec.schedule, schedule) ? old.nextRunAt : nextTime(schedule, wallTime);
    // A run that never got going would hold up all later ones, so it takes the spec that may mend it.
    const mended = (run: JobRun) => ({
      ...run,
      specHash: hashOfNextRun(service),
      replicas: fewer(run.replicas, replicas),
    });
    const runs = service.runs?.map((run) => (hasBegun(state, service, run) ? run : mended(run)));
    return { ...service, runs, nextRunAt: runNow ? wallTime : planned };
  }
  const last = service.runs?.at(-1);
  const unscheduled = { ...service, nextRunAt: undefined };
  if (service.skipped) return unscheduled;
  if (last?.specHash !== service.specHash || old?.skipped) return withNewRun(unscheduled, [], now);
  return { ...unscheduled, runs: service.runs?.map((run) => (run === last ? { ...run, replicas } : run)) };
}

/** In a full cluster, those that would be kept give their room to the next. */
function runsToDrop(state: State, service: ServiceRecord, ended: JobRun[]): JobRun[] {
  const oldest = ended.slice(0, -ENDED_RUNS_KEPT);
  const slotsIn = (runs: JobRun[]) => runs.reduce((sum, { run }) => sum + slotsOfRun(state, service, run).length, 0);
  const growth = ((service.spec.replicas ?? slotsIn(ended.slice(-1))) - slotsIn(oldest)) * taskSize(service.spec.ports);
  return state.size.total + growth > LIMITS.clusterSize ? ended : oldest;
}

/** The next run's time, which is earlier than was planned if the wall clock has gone back since. */
function replanned({ wallClock }: State, { spec, runs, nextRunAt }: ServiceRecord, now: number) {
  const lastRunAt = runs?.at(-1)?.startedAt ?? -Infinity;
  const mayHaveGoneBack = wallClock.steps.some(({ after, byMs }) => byMs < 0 && after >= lastRunAt);
  if (!spec.schedule || nextRunAt === undefined || !mayHaveGoneBack) return nextRunAt;
  const next = nextTime(spec.schedule, wallClock.at(now)) ?? Infinity;
  if (next >= nextRunAt) return nextRunAt;
  // A short step would bring round again the very time for which the last run was made.
  const following = nextTime(spec.schedule, next) ?? Infinity;
  const ranAt = wallClock.at(lastRunAt);
  return next <= ranAt && ranAt < following ? Math.min(following, nextRunAt) : next;
}

/** Starts a run whose time has come. However many times were missed, it stays due until it has run once. */
export function reviewSchedule(state: State, service: ServiceRecord, now: number): void {
  const { spec, runs = [], nextRunAt = Infinity } = service;
  const planned = replanned(state, service, now);
  if (planned !== service.nextRunAt) {
    state.putService(spec.name, { ...service, nextRunAt: planned });
    return;
  }
  const dueAt = state.wallClock.toClusterTime(nextRunAt);
  state.dirty.serviceDeadlines.set(spec.name, dueAt > now ? dueAt : Infinity);
  if (!spec.schedule || now < dueAt) return;
  const ended = runs.filter((run) => hasEnded(state, service, run));
  if (runs.length - ended.length >= (spec.schedule.allowOverlap ? LIMITS.jobRuns : 1)) return;
  const dropped = runsToDrop(state, service, ended);
  const kept = runs.filter((run) => !dropped.includes(run));
  putServiceWithRuns(state, {
    ...withNewRun(service, kept, now),
    nextRunAt: nextTime(spec.schedule, state.wallClock.at(now)),
  });
}

/** Stores how a job's task ended, so that the result outlives its report and its node. */
export function recordCompletion(editor: SlotEditor): void {
  const { state, slot, now } = editor;
  const { task } = slot;
  if (!task || slot.run === undefined || slot.completion) return;
  const { state: current, reason, reported } = taskStatus(state, slot, task, now);
  const outcome = (reported?.failures ?? 0) >= MAX_START_FAILURES ? "failed" : current;
  if (!reported || (outcome !== "completed" && outcome !== "failed")) return;
  const { exitCode, restarts, containerId } = reported;
  const node = state.nodes.get(task.nodeId)?.name;
  editor.set({ completion: { task, node, state: outcome, reason, exitCode, restarts, containerId } });
}

/** How many more tasks of a job's run may be under way. */
export function concurrencyLeft(state: State, service: ServiceRecord, run: number | undefined): number {
  const { maxConcurrent } = service.spec;
  if (maxConcurrent === undefined) return Infinity;
  return maxConcurrent - slotsOfRun(state, service, run).filter((slot) => slot.task && !slot.completion).length;
}
