import {
  type Changes,
  type ClusterCreate,
  type Cluster as ClusterView,
  DEFAULT_CLUSTER,
  DEFAULT_SETTINGS,
} from "../../schemas/cluster.ts";
import { LIMITS } from "../../schemas/limits.ts";
import type { SyncAnswer, SyncRequest } from "../../schemas/sync.ts";
import { removeNode } from "../core/departures.ts";
import { setStatus } from "../core/liveness.ts";
import { reconcile } from "../core/reconcile.ts";
import { State } from "../core/state.ts";
import { clusterView } from "../core/views/cluster.ts";
import { Refusal, type Result } from "../refusal.ts";
import { admit, admitNode, type Caller, type Grant } from "./access.ts";
import { Alerter, recordDelivery } from "./alerter.ts";
import { checkIn, respond, stale } from "./check-in.ts";
import { HeldRequests } from "./held.ts";
import { withUpdate } from "./operations/cluster.ts";
import { type Input, type Operation, type Output, operations } from "./operations/index.ts";
import type { Delivery, Platform } from "./platform.ts";
import { Store } from "./store.ts";
import { Wakefulness } from "./wakefulness.ts";

const RETRY_AFTER_FAILURE_MS = 1_000;

/**
 * One cluster's control plane. It puts inputs in order, and has each one's changes stored before
 * anyone hears of them. It is synchronous, so no input ever sees another half done.
 */
export class Cluster {
  readonly #platform: Platform;
  readonly #store: Store;
  readonly #syncs: HeldRequests;
  readonly #watchers: HeldRequests;
  readonly #wakefulness: Wakefulness;
  readonly #alerter = new Alerter();
  #state: State | undefined;
  /** Undefined while we don't know what the platform has. */
  #alarmAt: number | undefined;
  #alarmLatenessMs = 0;
  #cursor: string;

  constructor(platform: Platform) {
    this.#platform = platform;
    this.#store = new Store(platform.sql);
    this.#syncs = new HeldRequests(platform);
    this.#watchers = new HeldRequests(platform);
    this.#wakefulness = new Wakefulness(platform);
    this.#cursor = platform.randomId();
  }

  /** What is in memory, if anything. Looking here loads and reconciles nothing, so a checker can. */
  get memory(): State | undefined {
    return this.#state;
  }

  call<O extends Operation>(caller: Caller, operation: O, input: Input<O>): Result<Output<O>> {
    return this.#attempt((now) => {
      const state = this.#open(caller, now);
      const { timings } = state;
      const output = operations[operation](
        { state, now, store: this.#store, alarmLatenessMs: this.#alarmLatenessMs },
        input,
      );
      this.#commit(state, now);
      if (state.timings.heartbeatMs < timings.heartbeatMs / 2) this.#releaseSyncs();
      return output;
    });
  }

  create(request: ClusterCreate): Result<ClusterView> {
    return this.#attempt((now) => {
      if (this.#load(now)) throw new Refusal("name_taken", `cluster ${request.name} already exists`);
      return clusterView(this.#create(request, now));
    });
  }

  remove(caller: Caller, force: boolean): Result<void> {
    return this.#attempt((now) => {
      const state = this.#open(caller, now);
      if (!force && state.services.size + state.liveNodeCount > 0) {
        const contents = `${state.services.size} services and ${state.liveNodeCount} live nodes`;
        throw new Refusal("conflict", `cluster ${caller.cluster} has ${contents}: pass --force to stop them all`);
      }
      for (const node of [...state.nodes.values()]) removeNode(state, node, "was removed with its cluster", now);
      this.#store.erase(state.journal);
      this.#forget();
      this.#setAlarm(Infinity);
      this.#releaseSyncs();
      this.#announce();
    });
  }

  sync(grant: Grant, request: SyncRequest, reply: (result: Result<SyncAnswer>) => void): void {
    const admitted = (now: number) => admitNode(this.#load(now), this.#store, grant);
    const first = this.#attempt((now) => {
      // Heard before the state is brought up to date: a late alarm is no reason to lose a node that is here.
      const { state, node } = admitted(now);
      if (!checkIn(state, node, request, now)) return stale(state);
      this.#syncs.release(node.id);
      this.#commit(state, now);
      return respond(state, admitted(now).node, request);
    });
    const replyIfDue = (response: typeof first, final: boolean) => {
      if (response.ok && response.value.holdMs > 0 && !final) return false;
      reply(response.ok ? { ok: true, value: response.value.answer } : response);
      return true;
    };
    if (replyIfDue(first, false) || !first.ok) return;
    this.#syncs.hold(grant.subject, first.value.holdMs, (final) => {
      const response = this.#attempt((now) => {
        const { state, node } = admitted(now);
        return respond(state, node, request);
      });
      return replyIfDue(response, final);
    });
  }

  leave(grant: Grant): Result<void> {
    return this.#attempt((now) => {
      const { state, node } = admitNode(this.#load(now), this.#store, grant);
      setStatus(state, node, "left", now);
      this.#commit(state, now);
    });
  }

  /** Replies once the cursor differs from the caller's, or after `waitMs`. */
  watch(caller: Caller, cursor: string | undefined, waitMs: number, reply: (result: Result<Changes>) => void): void {
    const opened = this.#attempt((now) => {
      this.#open(caller, now);
      if (this.#watchers.size >= LIMITS.watchers) {
        throw new Refusal("unavailable", `${LIMITS.watchers} clients are already waiting for changes`);
      }
    });
    const answer = () => {
      reply(opened.ok ? { ok: true, value: { cursor: this.#cursor } } : opened);
      return true;
    };
    if (opened.ok && cursor === this.#cursor) this.#watchers.hold(this.#platform.randomId(), waitMs, answer);
    else answer();
  }

  alarm(): void {
    const latenessMs = this.#platform.now() - (this.#alarmAt ?? Infinity);
    if (latenessMs >= 0) this.#alarmLatenessMs = latenessMs;
    this.#alarmAt = undefined;
    this.#catchUp();
  }

  #catchUp(input?: (state: State, now: number) => void): void {
    this.#attempt((now) => {
      const state = this.#load(now);
      if (!state) return;
      input?.(state, now);
      this.#commit(state, now);
    });
  }

  #load(now: number): State | undefined {
    this.#state ??= this.#store.load(now);
    if (this.#state) this.#wakefulness.forgiveStall(this.#state, now);
    return this.#state;
  }

  /** The state for this caller, brought up to `now`, so that a late alarm can't make a read stale. */
  #open(caller: Caller, now: number): State {
    const implicit = caller.cluster === DEFAULT_CLUSTER && !caller.grant;
    const state = admit(
      this.#load(now) ?? (implicit ? this.#create({ name: DEFAULT_CLUSTER }, now) : undefined),
      caller,
    );
    this.#commit(state, now);
    return state;
  }

  #create({ name, ...update }: ClusterCreate, now: number): State {
    const settings = withUpdate(DEFAULT_SETTINGS, update);
    const state = new State({ id: this.#platform.randomId(), name, createdAt: now, settings, serial: 0 }, now);
    state.journal.log({ type: "cluster.created", message: `cluster ${name} was created` });
    this.#store.create();
    this.#state = state;
    this.#commit(state, now);
    return state;
  }

  #commit(state: State, now: number): void {
    reconcile(state, now);
    const deliveries = this.#alerter.advance(state, now);
    const journal = state.takeJournal();
    if (!journal.isEmpty) this.#store.commit(journal, now);
    // Setting the alarm is a billed write, so it is only ever brought forward; an early one does no harm.
    const next = Math.min(state.agenda.nextDeadline, this.#alerter.nextDeadline(state));
    if (this.#alarmAt === undefined || next < this.#alarmAt || next === Infinity) this.#setAlarm(next);
    this.#wakefulness.update(state, () => this.#catchUp());
    if (journal.isEmpty) return;
    for (const nodeId of journal.touchedNodes) this.#syncs.nudge(nodeId);
    this.#announce();
    for (const event of journal.events) this.#platform.logEvent(state.cluster.name, event);
    for (const delivery of deliveries) this.#deliver(delivery);
  }

  #deliver(delivery: Delivery): void {
    this.#platform.deliver(delivery, (error) =>
      this.#catchUp((state, now) => recordDelivery(state, delivery, error, now)),
    );
  }

  #setAlarm(time: number): void {
    if (time !== this.#alarmAt) this.#platform.setAlarm(time === Infinity ? null : time);
    this.#alarmAt = time;
  }

  #announce(): void {
    this.#cursor = this.#platform.randomId();
    for (const key of this.#watchers.keys()) this.#watchers.release(key);
  }

  #releaseSyncs(): void {
    this.#wakefulness.stop();
    for (const nodeId of this.#syncs.keys()) this.#syncs.release(nodeId);
  }

  #forget(): void {
    this.#state = undefined;
    this.#wakefulness.stop();
  }

  #attempt<T>(work: (now: number) => T): Result<T> {
    const now = this.#platform.now();
    try {
      return { ok: true, value: work(now) };
    } catch (error) {
      if (error instanceof Refusal && (this.#state?.journal.isEmpty ?? true)) {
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
}
