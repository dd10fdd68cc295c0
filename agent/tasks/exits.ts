import type { Launch } from "../runtimes/runtime.ts";
import type { History } from "../storage/state-files.ts";
import type { Observer } from "./observer.ts";
import { afterExit } from "./restarts.ts";
import type { Task } from "./task.ts";

/** An engine or a host that is shutting down ends its programs a moment before it stops answering. */
const CONFIRMATION_MS = 1_000;

type Look = NonNullable<Observer["latest"]>;

/** Notices that a task has exited, and makes sure of it before letting the task end. */
export class Exits {
  /** It ends if the runtime is still the same in a look that begins after `at`. */
  confirmation: { at: number; look?: number } | undefined;

  constructor(private readonly task: Task) {}

  /** For a task that isn't up. Returns the wait before a restart, if this call dealt with an exit. */
  settle({ template }: Launch, now: number, { epoch, date, look }: Look): number | undefined {
    const { task } = this;
    const before = this.#withUnansweredStart();
    if (before.ranIn === undefined && (before.ended === undefined || before.ended.epoch === epoch)) {
      this.confirmation = undefined;
      return undefined;
    }
    const exit = { instance: task.instance, epoch, date, ranForMs: now - (task.healthySince ?? now) };
    const { history, delayMs } = afterExit(before, template, exit);
    const matters = history.ended && (template.job || history.ended.state === "completed");
    if (matters && !this.#isConfirmed(now, look)) return undefined;

    this.confirmation = undefined;
    task.history = history;
    task.healthySince = undefined;
    const outcome = history.ended ? `has ${history.ended.state}` : "will restart";
    task.log(history.ended?.state === "completed" ? "info" : "warn", `${outcome}: ${history.lastExit?.reason}`);
    return delayMs;
  }

  /** A start whose answer was lost may have been a whole run, which a job must not repeat. */
  #withUnansweredStart(): History {
    const { history, instance } = this.task;
    const { starting } = history;
    const hasRun = starting && instance?.state === "exited" && instance.lastRun !== starting.after;
    return hasRun ? { ...history, ranIn: starting.epoch } : history;
  }

  #isConfirmed(now: number, look: number): boolean {
    this.confirmation ??= { at: now + CONFIRMATION_MS };
    if (now < this.confirmation.at) return false;
    this.confirmation.look ??= this.task.observer.refresh();
    return look >= this.confirmation.look;
  }
}
