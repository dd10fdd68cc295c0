import { RequestError, type Result } from "../../common/request-error.ts";
import { reviewMeshView } from "../../core/mesh/mesh-view.ts";
import { planReview } from "../../core/nodes/failure-detector.ts";
import { allowForAbsence } from "../../core/nodes/outage-grace.ts";
import { reconcile } from "../../core/orchestrator/reconcile.ts";
import type { State } from "../../core/state/state.ts";
import { idleUntil } from "../alarm/idle-alarm.ts";
import { KeepAwake } from "../alarm/keep-awake.ts";
import type { Dispatcher } from "../dispatcher/dispatcher.ts";
import type { Doorbells } from "../doorbell/doorbells.ts";
import type { Delivery, Platform } from "../platform/platform.ts";
import { Grace } from "../storage/import-grace.ts";
import { Store } from "../storage/store.ts";
import { TransferStore } from "../storage/transfer-store.ts";
import { recordDelivery, WebhookOutbox } from "./webhook-outbox.ts";

const RETRY_AFTER_FAILURE_MS = 1_000;

/** Those who pass changes on. */
export interface Audience {
  dispatcher(): Pick<Dispatcher, "notify" | "notifyAll" | "ring" | "isBusy" | "slowEarlyJoiners">;
  /** Something was committed. */
  announce(): void;
}

/** Keeps the state in memory equal to the state in storage, and the alarm set for its next deadline. */
export class Transactions {
  readonly store: Store;
  readonly transferStore: TransferStore;
  state: State | undefined;
  alarmLatenessMs = 0;

  readonly #platform: Platform;
  readonly #doorbells: Doorbells;
  readonly #audience: Audience;
  readonly #keepAwake: KeepAwake;
  readonly #grace: Grace;
  readonly #outbox = new WebhookOutbox();
  /** Undefined while we don't know what the platform has. */
  #alarmAt: number | undefined;

  constructor(platform: Platform, doorbells: Doorbells, audience: Audience) {
    this.#platform = platform;
    this.#doorbells = doorbells;
    this.#audience = audience;
    this.store = new Store(platform.sql);
    this.transferStore = new TransferStore(platform.sql);
    this.#grace = new Grace(platform.sql);
    this.#keepAwake = new KeepAwake(platform, doorbells);
  }

  /** Runs one input. Whatever it throws, memory and storage agree afterwards. */
  attempt<T>(work: (now: number) => T): Result<T> {
    const now = this.#platform.now();
    try {
      return { ok: true, value: work(now) };
    } catch (error) {
      if (error instanceof RequestError && (this.state?.journal.isEmpty ?? true)) {
        return { ok: false, code: error.code, message: error.message };
      }
      // Memory may now be ahead of storage, so only storage is believed. The platform gives up on an
      // alarm that keeps throwing; setting our own means that reconciling always resumes.
      this.#forget();
      this.#platform.logError("an input failed, and was rolled back", error);
      this.#setAlarm(Math.min(now + RETRY_AFTER_FAILURE_MS, this.#alarmAt ?? Infinity));
      return {
        ok: false,
        code: "unavailable",
        message: "the control plane couldn't store this, and changed nothing: try again",
      };
    }
  }

  /** Undefined if the cluster doesn't exist. */
  load(now: number): State | undefined {
    this.state ??= this.#restore(now);
    if (this.state) this.#keepAwake.forgiveStall(this.state, now);
    return this.state;
  }

  create(state: State, now: number): void {
    this.store.create();
    this.state = state;
    this.commit(state, now);
  }

  /** Takes up a cluster that an import has just stored. That stands, whatever fails from here on. */
  adopt(state: State): void {
    this.#forget();
    this.state = state;
    this.attempt((now) => {
      this.#grace.restore(state, now);
      this.commit(state, now);
    });
    this.#audience.announce();
  }

  /** Sees to it that the alarm rings for what was just put on the shelf. */
  setAlarmForTransfers(): void {
    this.#setAlarm(this.#alarmAt ?? this.#platform.now());
  }

  erase(state: State): void {
    this.transferStore.sweep(Number.MAX_VALUE);
    this.store.erase(state.journal);
    this.#doorbells.closeDeparted(state, state.journal.touchedNodes);
    this.#forget();
    this.#setAlarm(Infinity);
  }

  /** Reconciles, and stores all that has changed in one transaction, before anyone hears of it. */
  commit(state: State, now: number): void {
    if (now >= state.dirty.silences.earliest) {
      this.#doorbells.listen(state, now);
      allowForAbsence(state, now);
    }
    this.#grace.apply(state, now);
    reconcile(state, now);
    const deliveries = this.#outbox.advance(state, now);
    const journal = state.takeJournal();
    if (!journal.isEmpty) {
      this.store.commit(journal, now);
      this.#doorbells.closeDeparted(state, journal.touchedNodes);
    }

    // Setting the alarm is a billed write, so it is only ever brought forward; an early one does no harm.
    const next = Math.min(state.dirty.silences.earliest, this.#nextWork(state), this.#keepAwake.deadline(state, now));
    if (this.#alarmAt === undefined || next < this.#alarmAt || next === Infinity) this.#setAlarm(next);
    this.#keepAwake.update(state, now, () => this.catchUp());
    if (journal.isEmpty) return;
    const dispatcher = this.#audience.dispatcher();
    for (const nodeId of new Set([...journal.touchedNodes, ...journal.listeners])) dispatcher.notify(nodeId);
    if (journal.concernsAll) dispatcher.notifyAll(state);
    this.#audience.announce();
    for (const event of journal.events) this.#platform.logEvent(state.cluster.name, event);
    for (const delivery of deliveries) this.#deliver(delivery);
  }

  alarm(): void {
    const latenessMs = this.#platform.now() - (this.#alarmAt ?? Infinity);
    if (latenessMs >= 0) this.alarmLatenessMs = latenessMs;
    this.#alarmAt = undefined;
    this.attempt((now) => {
      this.transferStore.sweep(now);
      const until = this.state ? now : idleUntil(this.store, this.#platform, now);
      if (until > now) return this.#setAlarm(until);
      const state = this.load(now);
      if (!state) return this.#setAlarm(Infinity);
      this.commit(state, now);
      const dispatcher = this.#audience.dispatcher();
      dispatcher.slowEarlyJoiners(state);
      dispatcher.ring(state, now);
      const mayIdle = state.liveNodeCount > 0 && !this.#keepAwake.isNeeded(state, now) && !dispatcher.isBusy;
      if (mayIdle) this.store.writeIdleUntil(this.#nextWork(state));
    });
  }

  /** An input that nobody waits for. */
  catchUp(input?: (state: State, now: number) => void): void {
    this.attempt((now) => {
      const state = this.load(now);
      if (!state) return;
      input?.(state, now);
      this.commit(state, now);
    });
  }

  #restore(now: number): State | undefined {
    const state = this.store.load(now);
    if (!state) return undefined;
    this.#doorbells.restore(state, now);
    this.#grace.restore(state, now);
    allowForAbsence(state, now);
    // An input that is refused, or only answers a held sync, leaves the state in memory without reconciling it.
    for (const node of state.nodes.values()) planReview(state, node, now);
    reviewMeshView(state, now);
    // A ring may have been lost with our memory.
    if (this.store.readIdleUntil() === 0)
      for (const nodeId of this.#doorbells.nodeIds) this.#audience.dispatcher().notify(nodeId);
    return state;
  }

  #nextWork(state: State): number {
    return Math.min(state.dirty.nextWork, this.#outbox.nextDeadline(state));
  }

  #deliver(delivery: Delivery): void {
    this.#platform.deliver(delivery, (error) =>
      this.catchUp((state, now) => recordDelivery(state, delivery, error, now)),
    );
  }

  #setAlarm(wanted: number): void {
    const time = Math.min(wanted, this.transferStore.nextExpiry);
    if (time !== this.#alarmAt) this.#platform.setAlarm(time === Infinity ? null : time);
    this.#alarmAt = time;
  }

  #forget(): void {
    this.state = undefined;
    this.#keepAwake.stop();
  }
}
