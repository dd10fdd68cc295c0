import type { LogLine } from "../../schemas/protocol/logs.ts";

/** Roughly what a line takes beside its text. */
const OVERHEAD = 200;
const DEFAULT_CAPACITY = 32_000_000;

const sizeOf = (line: LogLine) => line.text.length + OVERHEAD;
const byTime = (a: LogLine, b: LogLine) => Number(a.time > b.time) - Number(a.time < b.time);

/**
 * Puts the lines of many nodes in order of time. Any node may yet send an older line, so all are
 * held; past its capacity the older half is let go, and a node that lags that far comes out late.
 */
export class Merger {
  readonly #capacity: number;
  #held: LogLine[] = [];
  #size = 0;

  constructor(capacity = DEFAULT_CAPACITY) {
    this.#capacity = capacity;
  }

  /** Returns the lines that it has no room to hold. */
  add(lines: LogLine[]): LogLine[] {
    for (const line of lines) {
      this.#held.push(line);
      this.#size += sizeOf(line);
    }
    return this.#size > this.#capacity ? this.#shrinkTo(this.#capacity / 2) : [];
  }

  flush(): LogLine[] {
    return this.#shrinkTo(0);
  }

  #shrinkTo(size: number): LogLine[] {
    let count = 0;
    for (const line of this.#held.sort(byTime)) {
      if (this.#size <= size) break;
      this.#size -= sizeOf(line);
      count++;
    }
    return this.#held.splice(0, count);
  }
}
