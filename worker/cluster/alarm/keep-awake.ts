import type { State } from "../../core/state/state.ts";
import { isAnyLeaseRunningOut } from "../../core/tasks/fence.ts";
import { CLOCK_TOLERANCE_MS, type ClusterClock } from "../clock/cluster-clock.ts";
import type { Doorbells } from "../doorbell/doorbells.ts";

const MAX_IDLE_MS = 45_000;

/** A step of the clock that is shorter than a tick and its tolerance may go unseen. A lease's margin covers this one. */
const SHORT_TICK_MS = 500;

/** Any other deadline may come early by this part of the wait. */
const TICKS_PER_WAIT = 20;

/** Whether a slot is waiting for a time that must not come early: a lease, the brake, a drain, a handover or pruning. */
export const isTiming = (state: State, now: number) =>
  state.dirty.slotDeadlines.earliest < Infinity || isAnyLeaseRunningOut(state, now);

/**
 * The syncs of a node without a doorbell are kept only in memory. If the object hibernated between alarms,
 * each waking would start the count of silence again and a dead node would never go down, so a timer keeps
 * it awake while there is such a node. That timer is also the clock's watchdog, and so runs while a deadline is timed.
 */
export class KeepAwake {
  readonly #clock: ClusterClock;
  readonly #doorbells: Pick<Doorbells, "size">;
  #timer: { dueAt: number; toleranceMs: number; cancel(): void } | undefined;

  constructor(clock: ClusterClock, doorbells: Pick<Doorbells, "size">) {
    this.#clock = clock;
    this.#doorbells = doorbells;
  }

  /** The grace after an outage is kept only in memory too. */
  isNeeded(state: State, now: number): boolean {
    const { liveNodeCount, liveness, timings } = state;
    const isInGrace = liveNodeCount > 0 && now < liveness.listeningSince + timings.downAfterMs;
    return liveNodeCount > this.#doorbells.size || isInGrace || isTiming(state, now);
  }

  /** A timer doesn't keep an object from being evicted after a minute or two without an event. An alarm does. */
  deadline(state: State, now: number): number {
    return this.isNeeded(state, now) ? now + MAX_IDLE_MS : Infinity;
  }

  update(state: State, now: number, onTick: () => void): void {
    if (!this.isNeeded(state, now)) {
      this.stop();
      return;
    }
    const delayMs = tickMs(state, now);
    const toleranceMs = isTiming(state, now) ? CLOCK_TOLERANCE_MS : state.timings.heartbeatMs / 2;
    const dueAt = this.#clock.now() + delayMs;
    if (this.#timer && this.#timer.dueAt <= dueAt && this.#timer.toleranceMs <= toleranceMs) return;
    this.stop();
    const cancel = this.#clock.setWatchdog(delayMs, toleranceMs, () => {
      state.liveness.wasAwake(this.#clock.reached);
      this.#timer = undefined;
      onTick();
    });
    this.#timer = { dueAt, toleranceMs, cancel };
  }

  stop(): void {
    this.#timer?.cancel();
    this.#timer = undefined;
  }
}

function tickMs(state: State, now: number): number {
  const wantedMs = isAnyLeaseRunningOut(state, now) ? 0 : (state.dirty.slotDeadlines.earliest - now) / TICKS_PER_WAIT;
  return Math.min(state.timings.heartbeatMs, Math.max(SHORT_TICK_MS, Math.ceil(wantedMs)));
}
