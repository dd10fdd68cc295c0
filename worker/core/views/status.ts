import { type Service, ServiceState } from "../../../schemas/api/service.ts";
import type { Warning } from "../../../schemas/api/status.ts";
import { PROBLEM_KINDS, type Problem, type Status } from "../../../schemas/api/status.ts";
import { TaskState } from "../../../schemas/api/task.ts";
import { describeStatus } from "../nodes/node-status.ts";
import { byText, someOf } from "../primitives/format.ts";
import { replacementReasonOf } from "../rollout/replacement-reason.ts";
import { runsToCompletion } from "../services/completion.ts";
import { WHOLE_CLUSTER } from "../state/records.ts";
import type { State } from "../state/state.ts";
import { clusterView } from "./cluster.ts";
import { describeError } from "./explain.ts";
import { doorbellWarnings, forecastView } from "./forecast.ts";
import { networkWarnings } from "./network.ts";
import { releaseProblems, releaseWarnings } from "./releases.ts";
import { isShort, serviceView } from "./services.ts";
import { statesOf } from "./tasks.ts";

const MAX_PROBLEMS_OF_A_KIND = 50;

export const tally = <K extends string>(keys: readonly K[], values: Iterable<K>): Record<K, number> => {
  const counts = Object.fromEntries(keys.map((key) => [key, 0])) as Record<K, number>;
  for (const value of values) counts[value] += 1;
  return counts;
};

function whatIsBlocked(state: State, { name, job, rollout }: Service): string {
  if (job) return "can't run";
  const service = rollout?.state === "paused" ? undefined : state.services.get(name);
  const draining = [...state.slotsOf(name)].flatMap((slot) =>
    service && slot.task && replacementReasonOf(state, service, slot, slot.task)?.kind === "draining"
      ? (state.nodes.get(slot.task.nodeId)?.name ?? [])
      : [],
  );
  return draining.length > 0
    ? `can't move off ${someOf([...new Set(draining)].sort(byText))}`
    : "can't finish its update";
}

function serviceProblem(state: State, service: Service): Problem[] {
  const { name, running, desired, reason } = service;
  const problem = (kind: (typeof PROBLEM_KINDS)[number], what: string) => [
    { kind, node: null, service: name, message: `service ${name} ${what}`, reason },
  ];
  if (service.error !== null) return problem("internal-error", "can't be reconciled");
  if (isShort(service)) {
    return desired === 0
      ? problem("service-nowhere", "runs nowhere")
      : problem("service-short", `runs ${running} of ${desired} tasks`);
  }
  if (service.state !== "blocked") return [];
  if (service.job?.exitCode) return problem("job-failed", `has failed with exit code ${service.job.exitCode}`);
  return problem("service-blocked", whatIsBlocked(state, service));
}

const canaryWarnings = (services: Service[]): Warning[] =>
  services
    .filter(({ state }) => state === "held")
    .slice(0, MAX_PROBLEMS_OF_A_KIND)
    .map(({ name, reason }) => ({ kind: "canary", service: name, message: `service ${name} is held`, reason }));

/** One that is rolling out is on its way to the new versions. */
const staleWarnings = (state: State, services: Service[]): Warning[] =>
  services
    .filter((service) => service.state !== "converging" && service.staleValues.length > 0)
    .filter((service) => !runsToCompletion(state, service))
    .slice(0, MAX_PROBLEMS_OF_A_KIND)
    .map(({ name, staleValues, state }) => ({
      kind: "stale-value",
      service: name,
      message: `service ${name} runs an old version of ${someOf(staleValues)}`,
      reason:
        state === "converged"
          ? `a rollback took it back, and \`muster service update --force ${name}\` gives it the latest`
          : `its update is ${state}`,
    }));

function diskWarnings(state: State): Warning[] {
  const full = [...state.nodes.values()].filter(
    ({ status, host }) => status === "ready" && host?.runtimes.some(({ diskIsFull }) => diskIsFull),
  );
  const message = `the engine's disk is full on ${someOf(full.map(({ name }) => name))}`;
  return full.length > 0
    ? [{ kind: "disk-full", message, reason: "no replica is placed there until it has room" }]
    : [];
}

export function statusView(state: State, now: number): Status {
  const cluster = clusterView(state);
  const services = Array.from(state.services.values(), (service) => serviceView(state, service, now));
  const problems = [...services.flatMap((service) => serviceProblem(state, service)), ...releaseProblems(state)];
  for (const node of state.nodes.values()) {
    const { name, status } = node;
    if (status !== "down" && status !== "unhealthy") continue;
    problems.push({
      kind: `node-${status}`,
      node: name,
      service: null,
      message: `node ${name} is ${status}`,
      reason: describeStatus(node),
    });
  }
  if (cluster.brake)
    problems.push({
      kind: "brake",
      node: null,
      service: null,
      message: "the brake is on",
      reason: cluster.brake.reason,
    });
  const error = state.errors.get(WHOLE_CLUSTER);
  if (error) {
    const message = "the cluster can't be fully reconciled";
    problems.push({ kind: "internal-error", node: null, service: null, message, reason: describeError(error.message) });
  }
  problems.sort((a, b) => byText(a.message, b.message));
  return {
    healthy: problems.length === 0,
    problems: PROBLEM_KINDS.flatMap((kind) =>
      problems.filter((problem) => problem.kind === kind).slice(0, MAX_PROBLEMS_OF_A_KIND),
    ),
    problemCount: problems.length,
    warnings: [
      ...canaryWarnings(services),
      ...releaseWarnings(state),
      ...staleWarnings(state, services),
      ...diskWarnings(state),
      ...networkWarnings(state),
      ...doorbellWarnings(state, now),
    ],
    forecast: forecastView(state),
    cluster,
    services: tally(
      ServiceState.options,
      services.map((service) => service.state),
    ),
    tasks: tally(TaskState.options, statesOf(state, state.slots.values(), now)),
  };
}
