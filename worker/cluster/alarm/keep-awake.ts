import type { State } from "../../core/state/state.ts";
import type { Doorbells } from "../doorbell/doorbells.ts";
import type { Platform } from "../platform/platform.ts";

const MAX_IDLE_MS = 45_000;

/**
 * The syncs of a node without a doorbell are kept only in memory. If the object hibernated between alarms,
 * each waking would start the count of silence again and a dead node would never go down, so a timer keeps
 * it awake while there is such a node. That timer also shows when the object itself was frozen.
 */
export class KeepAwake {
  readonly #platform: Platform;
  readonly #doorbells: Pick<Doorbells, "size">;
  #timer: { dueAt: number; toleranceMs: number; cancel(): void } | undefined;

  constructor(platform: Platform, doorbells: Pick<Doorbells, "size">) {
    this.#platform = platform;
    this.#doorbells = doorbells;
  }

  /** The grace after an outage is kept only in memory too. */
  isNeeded({ liveNodeCount, liveness, timings }: State, now: number): boolean {
    return (
      liveNodeCount > this.#doorbells.size || (liveNodeCount > 0 && now < liveness.listeningSince + timings.downAfterMs)
    );
  }

  /** A timer that is long overdue shows that we were suspended or starved. */
  forgiveStall(state: State, now: number): void {
    if (!this.#timer || now <= this.#timer.dueAt + this.#timer.toleranceMs) return;
    state.liveness.wasAway(now);
    this.stop();
  }

  /** A timer doesn't keep an object from being evicted after a minute or two without an event. An alarm does. */
  deadline(state: State, now: number): number {
    return this.isNeeded(state, now) ? now + MAX_IDLE_MS : Infinity;
  }

  update(state: State, now: number, onTick: () => void): void {
    const isNeeded = this.isNeeded(state, now);
    if (!isNeeded || (this.#timer?.toleranceMs ?? 0) > state.timings.heartbeatMs) this.stop();
    if (!isNeeded || this.#timer) return;
    const { heartbeatMs } = state.timings;
    const cancel = this.#platform.setTimer(heartbeatMs, () => {
      this.forgiveStall(state, this.#platform.now());
      state.liveness.wasAwake(this.#platform.now());
      this.#timer = undefined;
      onTick();
    });
    this.#timer = { dueAt: now + heartbeatMs, toleranceMs: heartbeatMs / 2, cancel };
  }

  stop(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
  }
}
