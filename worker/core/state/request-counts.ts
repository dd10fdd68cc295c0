const MINUTE_MS = 60_000;
const MINUTES_PER_DAY = 1_440;

/** A rollout fills a few minutes with requests, and a poller fills them all. The median of this many tells which. */
const MINUTES_KEPT = 15;

/** So that it soon shows when a poller has stopped. */
const LATEST_MINUTES = 3;

export interface RequestCountsRecord {
  /** The minute that is being counted, since 1970. */
  minute: number;
  current: number;
  /** Counting began within it, so it says nothing of the pace. */
  isFirst?: boolean;
  /** The minutes before it, oldest first. */
  past: number[];
  /** Since midnight UTC. */
  today: number;
}

const median = (counts: number[]) => counts.toSorted((a, b) => a - b)[(counts.length - 1) >> 1] ?? 0;

const dayOf = (minute: number) => Math.floor(minute / MINUTES_PER_DAY);

/** The requests that have reached a cluster's object. Times are the wall clock's, by which quotas are reset. */
export class RequestCounts {
  constructor(public record?: RequestCountsRecord) {}

  add(time: number): void {
    this.record = this.#at(time);
    this.record.current += 1;
    this.record.today += 1;
  }

  today(time: number): number {
    return this.#at(time).today;
  }

  /** What a day would come to at the usual pace of the last few minutes, and how many minutes show that. */
  pace(time: number): { perDay: number; minutes: number } {
    const { past } = this.#at(time);
    const perMinute = Math.min(median(past), median(past.slice(-LATEST_MINUTES)));
    return { perDay: perMinute * MINUTES_PER_DAY, minutes: past.length };
  }

  #at(time: number): RequestCountsRecord {
    const minute = Math.floor(time / MINUTE_MS);
    const old = this.record;
    if (!old) return { minute, current: 0, isFirst: true, past: [], today: 0 };
    if (minute === old.minute) return old;
    const quiet = Array.from({ length: Math.min(MINUTES_KEPT, minute - old.minute - 1) }, () => 0);
    const past = [...old.past, ...(old.isFirst ? [] : [old.current]), ...quiet].slice(-MINUTES_KEPT);
    return { minute, current: 0, past, today: dayOf(minute) === dayOf(old.minute) ? old.today : 0 };
  }
}
