import type { State } from "../core/state.ts";
import type { Platform } from "./platform.ts";

const MAX_IDLE_MS = 45_000;

/**
 * Heartbeats are kept only in memory. If the object hibernated between alarms, each waking would
 * start the count of silence again and a dead node would never go down, so a timer keeps it awake
 * while any node is live. That timer also shows when the object itself was frozen.
 */
export class Wakefulness {
  readonly #platform: Platform;
  #timer: { dueAt: number; toleranceMs: number; cancel(): void } | undefined;

  constructor(platform: Platform) {
    this.#platform = platform;
  }

  /** A suspended or starved control plane heard nothing, through no fault of the nodes. */
  forgiveStall(state: State, now: number): void {
    if (!this.#timer || now <= this.#timer.dueAt + this.#timer.toleranceMs) return;
    state.listeningSince = now;
    this.stop();
  }

  /** A timer doesn't keep an object from being evicted after a minute or two without an event. An alarm does. */
  deadline(state: State, now: number): number {
    return state.liveNodeCount > 0 ? now + MAX_IDLE_MS : Infinity;
  }

  update(state: State, onTick: () => void): void {
    if (state.liveNodeCount === 0 || (this.#timer?.toleranceMs ?? 0) > state.timings.heartbeatMs) this.stop();
    if (state.liveNodeCount === 0 || this.#timer) return;
    const { heartbeatMs } = state.timings;
    const cancel = this.#platform.setTimer(heartbeatMs, () => {
      this.forgiveStall(state, this.#platform.now());
      this.#timer = undefined;
      onTick();
    });
    this.#timer = { dueAt: this.#platform.now() + heartbeatMs, toleranceMs: heartbeatMs / 2, cancel };
  }

  stop(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
  }
}
