import { timestamp } from "../primitives/format.ts";

/** Beyond this many, the smallest is forgotten, and the times before it are shown off by its size. */
const MAX_STEPS = 32;

/** At cluster times later than `after`, the wall clock is `byMs` further ahead than it was. */
export type ClockStep = Readonly<{ after: number; byMs: number }>;

/** Converts between cluster time, by which everything is decided, and the wall clock, which people and cron go by. */
export class WallClock {
  /** How far it is now ahead of cluster time. */
  readonly aheadMs: number;

  /** @param steps Oldest first. */
  constructor(readonly steps: readonly ClockStep[] = []) {
    this.aheadMs = steps.reduce((sum, { byMs }) => sum + byMs, 0);
  }

  /** What it read at that cluster time, or will read. */
  at(time: number): number {
    return this.steps.reduce((wall, { after, byMs }) => (time > after ? wall + byMs : wall), time);
  }

  timestamp(time: number): string {
    return timestamp(this.at(time));
  }

  /** The cluster time of a reading, as the clock is set now. */
  toClusterTime(wallTime: number): number {
    return wallTime - this.aheadMs;
  }

  with(step: ClockStep): WallClock {
    const steps = [...this.steps, step];
    if (steps.length <= MAX_STEPS) return new WallClock(steps);
    const sizes = steps.slice(1).map(({ byMs }) => Math.abs(byMs));
    const index = sizes.indexOf(Math.min(...sizes));
    const [earlier, smallest] = steps.slice(index) as [ClockStep, ClockStep];
    steps.splice(index, 2, { after: earlier.after, byMs: earlier.byMs + smallest.byMs });
    return new WallClock(steps);
  }
}
