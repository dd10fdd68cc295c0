import type { WallClock } from "../../core/state/wall-clock.ts";
import type { Platform } from "../platform/platform.ts";
import { type ClockRecord, readClock } from "../storage/clock-store.ts";

/** Timers and machines disagree by up to this much with no step at all. */
export const CLOCK_TOLERANCE_MS = 250;

interface Timer {
  dueAt: number;
  /** A leap of the time to more than this past `dueAt` is a step, or the timer would have fired. */
  toleranceMs: number;
  callback(): void;
  cancel(): void;
}

/**
 * Cluster time, which is the wall clock less its steps. It never goes back, and never leaps past a watchdog timer that
 * hasn't fired. A step forward looks the same as our own absence, so neither counts: a deadline may come late for
 * that, but not early. Timers are a Worker's only measure of time that a step doesn't touch.
 */
export class ClusterClock {
  readonly #platform: Platform;
  readonly #timers = new Set<Timer>();
  #watchdog: Timer | undefined;
  #alarmAt: number | null = null;
  #record: ClockRecord | undefined;
  #stored: ClockRecord | undefined;
  /** Until the first reading: how far the time may have got while we had no memory. */
  #limit = Infinity;
  #steppedMs = 0;
  #watchdogLateMs = 0;

  constructor(platform: Platform) {
    this.#platform = platform;
  }

  /** The same platform, with its time, its timers and its alarm on this clock. */
  get platform(): Platform {
    return {
      ...this.#platform,
      now: () => this.now(),
      setAlarm: (time) => this.#setAlarm(time),
      setTimer: (delayMs, callback) => this.#cancelerOf(this.#start(delayMs, Infinity, callback)),
    };
  }

  get wallClock(): WallClock {
    return this.#current.wallClock;
  }

  /** The last reading. */
  get reached(): number {
    return this.#current.reached;
  }

  now(): number {
    const record = this.#current;
    const time = record.wallClock.toClusterTime(this.#platform.now());
    const { dueAt = Infinity, toleranceMs = 0 } = this.#watchdog ?? {};
    // A saturated workerd serves requests and fires no timer. Time that passes in such small strides is no step.
    const limit = Math.min(this.#limit, Math.max(dueAt, record.reached) + toleranceMs);
    this.#limit = Infinity;
    if (time < record.reached - CLOCK_TOLERANCE_MS || time > limit) this.#absorb(record, time);
    else record.reached = Math.max(record.reached, time);
    this.#watchdogLateMs = Math.max(this.#watchdogLateMs, record.reached - dueAt);
    return record.reached;
  }

  /** A timer that the time can't leap past by more than `toleranceMs`. There is one at a time. */
  setWatchdog(delayMs: number, toleranceMs: number, callback: () => void): () => void {
    this.#watchdog = this.#start(delayMs, toleranceMs, callback);
    return this.#cancelerOf(this.#watchdog);
  }

  /** How long we may not have been listening: the steps since this was last called, or the watchdog's lateness. */
  takeAbsenceMs(): number {
    const absenceMs = Math.max(this.#steppedMs, this.#watchdogLateMs);
    this.#steppedMs = 0;
    this.#watchdogLateMs = 0;
    return absenceMs;
  }

  get hasUnstoredStep(): boolean {
    return this.wallClock !== this.#stored?.wallClock;
  }

  get isStoredAsTiming(): boolean {
    return this.#stored?.isTiming ?? false;
  }

  /** @param write Stores the record, or throws. */
  store(isTiming: boolean, write: (record: ClockRecord) => void): void {
    const record = { ...this.#current, isTiming };
    write(record);
    this.#stored = record;
  }

  /** An import has stored a cluster, which brings its own time. */
  reload(): void {
    const before = this.reached;
    this.#record = undefined;
    this.#alarmAt = null;
    const byMs = this.now() - before;
    for (const timer of this.#timers) timer.dueAt += byMs;
    this.#armTimers();
  }

  get #current(): ClockRecord {
    if (this.#record) return this.#record;
    this.#stored = readClock(this.#platform.sql);
    let { reached } = this.#stored;
    // Heartbeats store nothing, but leave their time on their doorbells.
    for (const { binding } of this.#platform.sockets()) reached = Math.max(reached, binding?.heardAt ?? 0);
    if (this.#stored.isTiming) this.#limit = reached + CLOCK_TOLERANCE_MS;
    this.#record = { ...this.#stored, reached };
    return this.#record;
  }

  /** Goes on from the last time that is sure, a millisecond later so that each time has one reading. */
  #absorb(record: ClockRecord, time: number): void {
    const after = record.reached;
    record.reached += 1;
    const byMs = time - record.reached;
    record.wallClock = record.wallClock.with({ after, byMs });
    this.#steppedMs += Math.abs(byMs);
    // A busy object falls a little behind all the time, and would do nothing but set its alarm and timers again.
    if (Math.abs(byMs) <= 2 * CLOCK_TOLERANCE_MS) return;
    // A step back puts off even an alarm that has since come due.
    if (this.#alarmAt !== null && (byMs < 0 || this.#alarmAt > after)) this.#setAlarm(this.#alarmAt);
    // In workerd only the next timer runs on monotonic time. Those behind it wait for a reading of the wall clock.
    this.#armTimers();
  }

  #setAlarm(time: number | null): void {
    this.#alarmAt = time;
    this.#platform.setAlarm(time === null ? null : time + this.wallClock.aheadMs);
  }

  #start(delayMs: number, toleranceMs: number, callback: () => void): Timer {
    const dueAt = this.now() + Math.max(0, delayMs);
    const timer = { dueAt, toleranceMs, callback, cancel() {} };
    this.#timers.add(timer);
    this.#arm(timer);
    return timer;
  }

  /** One that is due keeps its place in the queue. */
  #armTimers(): void {
    for (const timer of this.#timers) if (timer.dueAt > this.reached) this.#arm(timer);
  }

  #arm(timer: Timer): void {
    timer.cancel();
    timer.cancel = this.#platform.setTimer(Math.max(0, timer.dueAt - this.reached), () => {
      this.#timers.delete(timer);
      // Its delay has passed, whatever the wall clock says.
      this.#current.reached = Math.max(this.reached, timer.dueAt);
      this.now();
      this.#remove(timer);
      timer.callback();
    });
  }

  #cancelerOf(timer: Timer): () => void {
    return () => {
      timer.cancel();
      this.#remove(timer);
    };
  }

  #remove(timer: Timer): void {
    this.#timers.delete(timer);
    if (this.#watchdog === timer) this.#watchdog = undefined;
  }
}
