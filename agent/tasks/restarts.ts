import type { Template } from "../../schemas/protocol/template.ts";
import { backoffMs } from "../platform/backoff.ts";
import type { Instance } from "../runtimes/runtime.ts";
import type { History } from "../storage/state-files.ts";

const FIRST_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 30_000;

/** A run this long ends a streak of crashes. */
const STEADY_RUN_MS = 10_000;

export const retryDelayMs = (failures: number) => backoffMs(failures, FIRST_BACKOFF_MS, MAX_BACKOFF_MS);

export interface Exit {
  /** Undefined when it has vanished. */
  instance: Instance | undefined;
  epoch: string;
  date: number;
  /** For how long it ran, healthy. */
  ranForMs: number;
}

function describe({ instance }: Exit, sickness: string | undefined): NonNullable<History["lastExit"]> {
  if (sickness) return { reason: sickness, code: instance?.exitCode || undefined };
  if (!instance) return { reason: "its container was removed" };
  const code = instance.exitCode;
  if (instance.outOfMemory) return { reason: `it ran out of memory (exit code ${code})`, code };
  return { reason: code === undefined ? "it exited" : `it exited with code ${code}`, code };
}

/** Applies the restart policy to an exit that the agent didn't cause, or caused because the task was unhealthy. */
export function afterExit(
  history: History,
  { restart: policy, job }: Template,
  exit: Exit,
): { history: History; delayMs: number } {
  const { restarts, sickness } = history;
  // Programs exit 0 when an engine or a host shuts down, which says nothing about their work being done.
  if (history.ranIn !== exit.epoch) {
    const lastExit = { reason: "its engine or host restarted" };
    return { history: { restarts: restarts + 1, streak: 0, lastExit, lastFailure: history.lastFailure }, delayMs: 0 };
  }
  const lastExit = describe(exit, sickness);
  const streak = exit.ranForMs >= STEADY_RUN_MS ? 0 : history.streak;
  const succeeded = lastExit.code === 0 && !exit.instance?.outOfMemory;
  const lastFailure = exit.instance && !succeeded ? { id: exit.instance.id, at: exit.date } : history.lastFailure;
  const wanted = policy.condition === "any" || (policy.condition === "on-failure" && !succeeded);
  if (!wanted || (job ? restarts : streak) >= (policy.maxAttempts ?? Infinity)) {
    const ended = { state: succeeded && !wanted ? "completed" : "failed", epoch: exit.epoch } as const;
    if (wanted) lastExit.reason += `, and has used its ${policy.maxAttempts} restarts`;
    return { history: { restarts, streak, lastExit, lastFailure, ended }, delayMs: 0 };
  }
  const delayMs = Math.max(policy.delayMs, streak === 0 ? 0 : retryDelayMs(streak));
  return { history: { restarts: restarts + 1, streak: streak + 1, lastExit, lastFailure }, delayMs };
}
