import type { WallClock } from "../../core/state/wall-clock.ts";
import type { Platform } from "../platform/platform.ts";
import { type ClockRecord, readClock } from "../storage/clock-store.ts";
import { TimerQueue } from "./timer-queue.ts";

/** Timers and machines disagree by up to this much with no step at all. */
export const CLOCK_TOLERANCE_MS = 250;

interface Watchdog {
  dueAt: number;
  /** A leap of the time to more than this past `dueAt` is a step, or the timer would have fired. */
  toleranceMs: number;
}

/**
 * Cluster time, which is the wall clock less its steps. It never goes back, and never leaps past a watchdog timer that
 * hasn't fired. A step forward looks the same as our own absence, so neither counts: a deadline may come late for
 * that, but not early. Timers are a Worker's only measure of time that a step doesn't touch.
 */
export class ClusterClock {
  readonly #platform: Platform;
  readonly #timers: TimerQueue;
  #watchdog: Watchdog | undefined;
  #alarmAt: number | null = null;
  #record: ClockRecord | undefined;
  #stored: ClockRecord | undefined;
  /** Until the first reading: how far the time may have got while we had no memory. */
  #limit = Infinity;
  #steppedMs = 0;
  #timerLateMs = 0;

  constructor(platform: Platform) {
    this.#platform = platform;
    this.#timers = new TimerQueue(platform, this);
  }

  /** The same platform, with its time, its timers and its alarm on this clock. */
  get platform(): Platform {
    return {
      ...this.#platform,
      now: () => this.now(),
      setAlarm: (time) => this.#setAlarm(time),
      setTimer: (delayMs, callback) => this.#timers.add(this.now() + Math.max(0, delayMs), callback),
    };
  }

  get wallClock(): WallClock {
    return this.#current.wallClock;
  }

  /** The last reading. */
  get reached(): number {
    return this.#current.reached;
  }

  /** A timer's delay has passed, whatever the wall clock says. */
  reach(time: number): void {
    this.#current.reached = Math.max(this.reached, time);
  }

  /** A timer is due, and hasn't run. Hosted, the clock stands still until it has, so it may really be much later. */
  get mayBeBehind(): boolean {
    return this.#timers.nextDueAt <= this.reached;
  }

  /** While a due timer holds the clock back, every alarm would be set in the past, and ring again at once. */
  release(): void {
    this.#timers.hurry();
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
    this.#timerLateMs = Math.max(this.#timerLateMs, record.reached - this.#timers.nextDueAt);
    return record.reached;
  }

  /** A timer that the time can't leap past by more than `toleranceMs`. There is one at a time. */
  setWatchdog(delayMs: number, toleranceMs: number, callback: () => void): () => void {
    const watchdog = { dueAt: this.now() + delayMs, toleranceMs };
    this.#watchdog = watchdog;
    const end = () => {
      if (this.#watchdog === watchdog) this.#watchdog = undefined;
    };
    const cancel = this.#timers.add(watchdog.dueAt, () => {
      end();
      callback();
    });
    return () => {
      end();
      cancel();
    };
  }

  /** How long we may not have been listening: the steps since this was last called, or a timer's lateness. */
  takeAbsenceMs(): number {
    const absenceMs = Math.max(this.#steppedMs, this.#timerLateMs);
    this.#steppedMs = 0;
    this.#timerLateMs = 0;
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
    if (this.#watchdog) this.#watchdog.dueAt += byMs;
    this.#timers.shift(byMs);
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
    this.#timers.rearm();
  }

  #setAlarm(time: number | null): void {
    this.#alarmAt = time;
    this.#platform.setAlarm(time === null ? null : time + this.wallClock.aheadMs);
  }
}
