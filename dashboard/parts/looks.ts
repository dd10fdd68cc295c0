// How each state looks. It has a shape as well as a colour, so that it reads without colour.
import type { Domain } from "../../schemas/api/ingress.ts";
import type { Availability, NodeStatus } from "../../schemas/api/node.ts";
import type { Rollout, ServiceState } from "../../schemas/api/service.ts";
import type { ReleaseState } from "../../schemas/api/stack.ts";
import type { TaskState } from "../../schemas/api/task.ts";

/** A `hole` is a node where a global service or job has no task. */
export type Shown =
  | NodeStatus
  | Availability
  | ServiceState
  | Rollout["state"]
  | ReleaseState
  | TaskState
  | Domain["state"]
  | "not running"
  | "healthy"
  | "hole"
  | "rolled back";

export type Tone = "good" | "busy" | "bad" | "faint";

/** Strokes on a 12 by 12 canvas. */
const SHAPES = {
  dot: "M6 3.4a2.6 2.6 0 1 0 .01 0M6 4.9a1.1 1.1 0 1 0 .01 0M6 6h.01",
  ring: "M6 2.5a3.5 3.5 0 1 0 .01 0",
  play: "M3.5 2.5 9.5 6l-6 3.5z",
  loop: "M9.7 7.2A3.8 3.8 0 1 1 9.3 4M9.9 1.6v2.8H7.1",
  square: "M3 3h6v6H3z",
  tick: "m2.5 6.5 2.5 2.5 4.5-6",
  bang: "M6 1.8v5M6 10v.1",
  cross: "m3 3 6 6M9 3 3 9",
  query: "M3.8 4a2.2 2.2 0 1 1 3.3 1.9C6.4 6.3 6 6.6 6 7.3M6 10.2v.1",
  bar: "M2.5 6h7",
  pause: "M4 2.5v7M8 2.5v7",
  outflow: "M6 2v8M2.8 6.8 6 10l3.2-3.2",
  slash: "M6 2a4 4 0 1 0 .01 0M3.2 8.8l5.6-5.6",
};

const LOOKS: Record<Shown, [Tone, keyof typeof SHAPES]> = {
  running: ["good", "dot"],
  ready: ["good", "dot"],
  converged: ["good", "dot"],
  healthy: ["good", "dot"],
  active: ["good", "dot"],
  succeeded: ["good", "tick"],
  pending: ["busy", "ring"],
  starting: ["busy", "play"],
  initializing: ["busy", "play"],
  converging: ["busy", "play"],
  updating: ["busy", "play"],
  releasing: ["busy", "play"],
  restarting: ["busy", "loop"],
  stopping: ["busy", "square"],
  pause: ["busy", "pause"],
  drain: ["busy", "outflow"],
  unhealthy: ["bad", "bang"],
  blocked: ["bad", "bang"],
  held: ["busy", "pause"],
  crashing: ["bad", "loop"],
  "rolled back": ["bad", "loop"],
  paused: ["bad", "pause"],
  failed: ["bad", "cross"],
  failing: ["bad", "bang"],
  "not running": ["bad", "square"],
  down: ["bad", "cross"],
  lost: ["bad", "query"],
  completed: ["faint", "tick"],
  overtaken: ["faint", "bar"],
  left: ["faint", "bar"],
  hole: ["faint", "slash"],
};

export function lookOf(state: Shown): { tone: Tone; path: string } {
  // A control plane that was upgraded under an open tab may know newer states.
  const [tone, shape] = LOOKS[state] ?? LOOKS.pending;
  return { tone, path: SHAPES[shape] };
}
