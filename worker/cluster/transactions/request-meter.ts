import { RequestCounts } from "../../core/state/request-counts.ts";
import type { Platform } from "../platform/platform.ts";
import { readRequestCounts, writeRequestCounts } from "../storage/request-store.ts";

/** Rows have a quota too. No more than this many requests go uncounted when memory is lost. */
const STORE_EVERY = 50;

/** Counts the requests that Cloudflare bills, and keeps the counts through hibernation. */
export class RequestMeter {
  #counts: RequestCounts | undefined;
  #unstored = 0;
  /** Of the last write. There has been none since memory was lost. */
  #storedMinute: number | undefined;

  /** @param platform Its time is the wall clock's. */
  constructor(private readonly platform: Pick<Platform, "plan" | "sql" | "now">) {}

  get counts(): RequestCounts {
    this.#counts ??= new RequestCounts(this.platform.plan && readRequestCounts(this.platform.sql));
    return this.#counts;
  }

  /** Returns whether the counts were stored, which they are at least in each minute that has a request. */
  count(): boolean {
    const { counts, platform } = this;
    counts.add(platform.now());
    this.#unstored += 1;
    const { record } = counts;
    if (!platform.plan || !record) return false;
    if (record.minute === this.#storedMinute && this.#unstored < STORE_EVERY) return false;
    [this.#storedMinute, this.#unstored] = [record.minute, 0];
    writeRequestCounts(platform.sql, record);
    return true;
  }
}
