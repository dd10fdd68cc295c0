import type { Domain } from "../../schemas/api/ingress.ts";
import type { NodeStatus } from "../../schemas/api/node.ts";
import type { Service, ServiceState } from "../../schemas/api/service.ts";
import type { ReleaseState } from "../../schemas/api/stack.ts";
import type { Task, TaskState } from "../../schemas/api/task.ts";
import { slotKey } from "../../schemas/spec/modes.ts";
import { controlPlaneNow } from "../connection/clock.ts";
import { type Line, paint, type Tone } from "../terminal/line.ts";

type State = Domain["state"] | NodeStatus | ReleaseState | ServiceState | TaskState;

const TONE_OF: Record<State, Tone> = {
  ready: "good",
  running: "good",
  converged: "good",
  succeeded: "good",
  releasing: "busy",
  held: "busy",
  overtaken: "faint",
  initializing: "busy",
  converging: "busy",
  pending: "busy",
  starting: "busy",
  restarting: "busy",
  stopping: "busy",
  unhealthy: "bad",
  down: "bad",
  blocked: "bad",
  crashing: "bad",
  failed: "bad",
  failing: "bad",
  lost: "bad",
  left: "faint",
  completed: "faint",
};

export const NONE = paint("faint", "-");

/** A newer control plane may know states that this version doesn't. */
export const state = (value: State) => paint(TONE_OF[value] ?? "busy", value);

export const list = (items: string[]): Line => items.join(",") || NONE;

export const plural = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** `2 ready, 1 down`, without the states that nothing is in. */
export function tally(counts: Partial<Record<State, number>>): Line {
  const present = (Object.entries(counts) as [State, number][]).filter(([, count]) => count > 0);
  if (present.length === 0) return NONE;
  return present.map(([name, count], index) => [index > 0 ? ", " : "", `${count} `, state(name)]);
}

/** `2/2 (1 lost)`, with `suffix` after the count where no heading says what it is. A job counts what has completed. */
export function replicas({ job, state: progress, running, completed, desired, lost }: Service, suffix = ""): Line {
  if (job?.run === 0) return paint("faint", "no run yet");
  // While a new run is on its way, what has completed is the last one.
  const count =
    job || (completed > 0 && running === 0 && progress !== "converging")
      ? `${completed}/${desired} completed${running > 0 ? `, ${running} running` : ""}`
      : `${running}/${desired}${suffix}`;
  return [count, lost > 0 ? paint("bad", ` (${lost} lost)`) : ""];
}

/** The state, and what the API says of a rollout or a run that bears on it. */
export function serviceState({ state: value, problem, rollout, job }: Service): Line {
  if (problem === "rolled-back" && value === "converged") return paint("bad", "rolled back");
  const remark = (text: string): Line => [state(value), ` (${text})`];
  if (job?.exitCode) return remark(`exit code ${job.exitCode}`);
  if (job?.failedRuns) return [state(value), paint("bad", " (last run failed)")];
  if (job?.queued) return remark("next run queued");
  if (problem === "crash-loop" && value !== "crashing") return [state(value), paint("bad", " (crashing)")];
  if (rollout?.state === "paused") return remark("paused");
  if (rollout?.waitsFor?.length) return remark("update waits");
  if (rollout?.canaries) return remark("canary");
  if (!rollout?.rolledBackFrom) return state(value);
  return remark(rollout.state === "completed" ? "rolled back" : "rolling back");
}

export const taskName = ({ service, slot, run }: Task) => `${service}.${slotKey(`${slot}`, run ?? undefined)}`;

export function port({ hostIp, published, target, protocol }: Task["ports"][number]): string {
  const host = hostIp?.includes(":") ? `[${hostIp}]` : hostIp;
  return `${host ? `${host}:` : ""}${published}->${target}/${protocol}`;
}

const UNIT_SECONDS = { d: 86_400, h: 3_600, m: 60 };

/** `3m ago` or `in 2d`, in the largest unit that fits. */
export function relativeTime(timestamp: string, now = controlPlaneNow()): string {
  const seconds = Math.round((Date.parse(timestamp) - now) / 1_000);
  const [unit, size] = Object.entries(UNIT_SECONDS).find(([, size]) => Math.abs(seconds) >= size) ?? ["s", 1];
  const amount = `${Math.floor(Math.abs(seconds) / size)}${unit}`;
  return seconds > 0 ? `in ${amount}` : `${amount} ago`;
}
