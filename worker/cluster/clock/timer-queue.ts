import TinyQueue from "tinyqueue";
import type { Platform } from "../platform/platform.ts";

interface Timer {
  dueAt: number;
  order: number;
  /** Undefined once it has run, or been canceled. */
  callback: (() => void) | undefined;
}

/** The one timer of the platform's. */
interface Armed {
  dueAt: number;
  hasFired: boolean;
  cancel(): void;
}

export interface TimerClock {
  /** The last reading. */
  readonly reached: number;
  /** A timer has shown that this time has come. */
  reach(time: number): void;
  now(): number;
}

/**
 * Runs any number of timers on one of the platform's. Hosted, the clock never reads later than the time at which a
 * pending timer is due, even inside its callback, so timers that each set the next would race through a freeze and never
 * see it. Here the next is set only after some I/O, while none is pending, and the clock then reads true.
 */
export class TimerQueue {
  readonly #queue = new TinyQueue<Timer>([], (a, b) => a.dueAt - b.dueAt || a.order - b.order);
  #added = 0;
  #size = 0;
  #armed: Armed | undefined;

  constructor(
    private readonly platform: Pick<Platform, "setTimer" | "afterIo">,
    private readonly clock: TimerClock,
  ) {}

  /** Of the first timer that has yet to run. */
  get nextDueAt(): number {
    return this.#armed?.dueAt ?? Infinity;
  }

  /** Returns a way to cancel it. */
  add(dueAt: number, callback: () => void): () => void {
    const timer: Timer = { dueAt, order: this.#added++, callback };
    this.#queue.push(timer);
    this.#size += 1;
    if (dueAt < this.nextDueAt) this.#arm();
    return () => {
      if (this.#end(timer) && this.#size === 0) this.#arm();
    };
  }

  /** The clock has stepped. A timer that is due keeps its place in the platform's queue. */
  rearm(): void {
    if (this.nextDueAt > this.clock.reached) this.#arm();
  }

  /** Fires a timer at whose time the clock stands. One that the clock has passed is left, to show that we are behind. */
  hurry(): void {
    const armed = this.#armed;
    if (!armed || armed.hasFired || armed.dueAt !== this.clock.reached) return;
    armed.cancel();
    this.#fire(armed);
  }

  /** The clock counts from somewhere else now. */
  shift(byMs: number): void {
    for (const timer of this.#queue.data) timer.dueAt += byMs;
    this.#arm();
  }

  #end(timer: Timer): Timer["callback"] {
    const { callback } = timer;
    timer.callback = undefined;
    if (callback) this.#size -= 1;
    return callback;
  }

  #arm(): void {
    if (this.#armed?.hasFired) return;
    this.#armed?.cancel();
    this.#armed = undefined;
    while (this.#queue.length > 0 && !this.#queue.peek()?.callback) this.#queue.pop();
    const dueAt = this.#queue.peek()?.dueAt;
    if (dueAt === undefined) return;
    const cancel = this.platform.setTimer(Math.max(0, dueAt - this.clock.reached), () => this.#fire(armed));
    const armed = { dueAt, hasFired: false, cancel };
    this.#armed = armed;
  }

  #fire(armed: Armed): void {
    armed.hasFired = true;
    this.clock.reach(armed.dueAt);
    this.platform.afterIo(() => this.#runDue());
  }

  #runDue(): void {
    const now = this.clock.now();
    const due: Timer[] = [];
    while ((this.#queue.peek()?.dueAt ?? Infinity) <= now) due.push(this.#queue.pop() as Timer);
    this.#armed = undefined;
    this.#arm();
    for (const timer of due) this.#end(timer)?.();
    if (this.#size === 0) this.#arm();
  }
}
