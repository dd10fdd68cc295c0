import { sleep } from "../platform/backoff.ts";
import { messageOf } from "../platform/platform.ts";
import type { ProbeResult } from "../runtimes/runtime.ts";
import type { Check } from "./health-check.ts";
import type { Task } from "./task.ts";

const QUICK_INTERVAL_MS = 250;
/** Until the first success, the wait between probes is this share of the time since the start. */
const EASING = 0.1;
/** Output often holds a time or a counter, and each change to it costs a report. */
const OUTPUT_REFRESH_MS = 5_000;
const MAX_OUTPUT_LENGTH = 300;

const brief = (output: string) =>
  output
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim()
    .slice(-MAX_OUTPUT_LENGTH);

/** Probes one task while it runs, and writes the verdict in its history. */
export class HealthMonitor {
  /** What a check that hasn't passed yet last said. */
  output: string | undefined;
  /** Failures in a row that count. */
  misses = 0;

  #watching: { id: string; stop: AbortController } | undefined;

  constructor(private readonly task: Task) {}

  watch(id: string, check: Check): void {
    if (this.#watching?.id === id) return;
    this.stop();
    this.misses = 0;
    this.#watching = { id, stop: new AbortController() };
    void this.#run(id, check, this.#watching.stop.signal);
  }

  stop(): void {
    this.#watching?.stop.abort();
    this.#watching = undefined;
    this.output = undefined;
  }

  async #run(id: string, check: Check, signal: AbortSignal): Promise<void> {
    const { task } = this;
    const { clock } = task.context.env;
    const { intervalMs } = check;
    const began = clock.now();
    // Quick probes only find a success sooner. Failures count no faster than one an interval.
    let countsFrom = began + check.startPeriodMs + intervalMs;
    let shownAt = -Infinity;
    while (!signal.aborted) {
      const result = await this.#probe(id, check);
      if (signal.aborted) return;
      const now = clock.now();
      const output = brief(result.output);
      if (result.passed) {
        this.#pass();
      } else if (result.wasTried && (task.history.healthy || now >= countsFrom)) {
        countsFrom = now + intervalMs;
        if (++this.misses >= check.retries) return this.#fail(output);
      }
      if (!task.history.healthy && output !== this.output && now - shownAt >= OUTPUT_REFRESH_MS) {
        shownAt = now;
        this.output = output;
        task.context.onChange();
      }
      const quickMs = Math.min(Math.max(QUICK_INTERVAL_MS, (now - began) * EASING), intervalMs);
      const dueMs = countsFrom > now ? countsFrom - now : Infinity;
      await sleep(clock, task.history.healthy ? intervalMs : Math.min(quickMs, dueMs), signal);
    }
  }

  async #probe(id: string, { probe, timeoutMs }: Check): Promise<ProbeResult & { wasTried: boolean }> {
    const { launch, observer, context } = this.task;
    try {
      if (!launch) throw new Error("it is no longer assigned");
      const result = await observer.runtime.probe(id, context.inputs.completeIfPossible(launch), probe, timeoutMs);
      return { ...result, wasTried: true };
    } catch (error) {
      return { passed: false, output: messageOf(error), wasTried: false };
    }
  }

  #pass(): void {
    this.misses = 0;
    this.output = undefined;
    if (this.task.history.healthy) return;
    this.task.remember({ healthy: true });
    this.task.context.onChange();
  }

  #fail(output: string): void {
    const sickness = `its health check failed${output && `: ${output}`}`;
    this.task.remember({ sickness });
    this.task.log("warn", `is being stopped, because ${sickness}`);
    this.task.context.onChange();
  }
}
