/**
 * A time for each key. Nearly every call moves a deadline later, as a heartbeat does, so this keeps
 * only a lower bound on the earliest, and scans when that bound is reached.
 */
export class Deadlines {
  readonly #times = new Map<string, number>();
  #bound = Infinity;

  /** No deadline is earlier than this. Infinity when there is none. */
  get earliest(): number {
    return this.#times.size === 0 ? Infinity : this.#bound;
  }

  /** Infinity clears the deadline. */
  set(key: string, time: number): void {
    if (this.#times.size === 0) this.#bound = Infinity;
    if (time === Infinity) this.#times.delete(key);
    else this.#times.set(key, time);
    this.#bound = Math.min(this.#bound, time);
  }

  dueBy(time: number): string[] {
    const due: string[] = [];
    if (time >= this.#bound) this.#times.forEach((dueAt, key) => void (dueAt <= time && due.push(key)));
    return due;
  }

  takeDue(now: number): string[] {
    if (now < this.#bound) return [];
    const due: string[] = [];
    this.#bound = Infinity;
    for (const [key, time] of this.#times) {
      if (time <= now) due.push(key);
      else this.#bound = Math.min(this.#bound, time);
    }
    for (const key of due) this.#times.delete(key);
    return due;
  }
}

/** The first of these times that is still to come, or Infinity. */
export function soonest(now: number, times: Iterable<number | undefined>): number {
  let first = Infinity;
  for (const time of times) if (time !== undefined && time > now && time < first) first = time;
  return first;
}
