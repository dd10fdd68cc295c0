import type { NodeStatus } from "../../schemas/node.ts";
import type { Service, ServiceState } from "../../schemas/service.ts";
import type { Task, TaskState } from "../../schemas/task.ts";
import { type Line, paint, type Tone } from "../terminal/line.ts";

type State = NodeStatus | ServiceState | TaskState;

const TONE_OF: Record<State, Tone> = {
  ready: "good",
  running: "good",
  converged: "good",
  initializing: "busy",
  converging: "busy",
  pending: "busy",
  starting: "busy",
  restarting: "busy",
  stopping: "busy",
  unhealthy: "bad",
  down: "bad",
  blocked: "bad",
  failed: "bad",
  lost: "bad",
  left: "faint",
  completed: "faint",
};

export const NONE = paint("faint", "-");

/** A newer control plane may know states that this version doesn't. */
export const state = (value: State) => paint(TONE_OF[value] ?? "busy", value);

export const list = (items: string[]): Line => items.join(",") || NONE;

export const plural = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** `2/2 (1 lost)`, with `suffix` after the count where no heading says what it is. */
export function replicas({ running, desired, lost }: Service, suffix = ""): Line {
  return [`${running}/${desired}${suffix}`, lost > 0 ? paint("bad", ` (${lost} lost)`) : ""];
}

export const taskName = (task: Task) => `${task.service}.${task.slot}`;

export function port({ hostIp, published, target, protocol }: Task["ports"][number]): string {
  const host = hostIp?.includes(":") ? `[${hostIp}]` : hostIp;
  return `${host ? `${host}:` : ""}${published}->${target}/${protocol}`;
}

const UNIT_SECONDS = { d: 86_400, h: 3_600, m: 60 };

/** `3m ago` or `in 2d`, in the largest unit that fits. */
export function relativeTime(timestamp: string, now = Date.now()): string {
  const seconds = Math.round((Date.parse(timestamp) - now) / 1_000);
  const [unit, size] = Object.entries(UNIT_SECONDS).find(([, size]) => Math.abs(seconds) >= size) ?? ["s", 1];
  const amount = `${Math.floor(Math.abs(seconds) / size)}${unit}`;
  return seconds > 0 ? `in ${amount}` : `${amount} ago`;
}
