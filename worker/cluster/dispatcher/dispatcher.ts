import { DOORBELL } from "../../../schemas/protocol/doorbell.ts";
import type { SyncRequest } from "../../../schemas/protocol/sync.ts";
import { OVERLOAD_WAIT_MS } from "../../common/backlog.ts";
import { RequestError, type Result } from "../../common/request-error.ts";
import type { State } from "../../core/state/state.ts";
import { admitNode, type Grant } from "../access/admit.ts";
import { DoorbellNotifier } from "../doorbell/doorbell-notifier.ts";
import type { Doorbells } from "../doorbell/doorbells.ts";
import { newsFor } from "../doorbell/news.ts";
import { Batch } from "../platform/batch.ts";
import { LongPolls, type Reply } from "../platform/long-polls.ts";
import type { Platform, Socket } from "../platform/platform.ts";
import { TokenBucket } from "../platform/token-bucket.ts";
import type { Transactions } from "../transactions/transactions.ts";
import { checkIn } from "./check-in.ts";
import type { LogRelay } from "./log-relay.ts";
import { type KeyIds, type Outcome, respond, type SealedAnswer, stale } from "./sync-answer.ts";
import type { TagResolver } from "./tag-resolver.ts";

/** About what the platform lets one object serve. Refusing is cheap, and leaves room for the operator. */
const REQUESTS_PER_SECOND = 1_000;

const SYNC_REQUEST_EVERY_MS = 60_000;
const MAX_PAUSE_MS = 1_000;
const SPREADS_PER_BATCH = 3;
const OUTGROWN = 1.5;

export interface Sync {
  grant: Grant;
  keys: KeyIds;
  request: SyncRequest;
  /** The Worker has been refusing other syncs. */
  isBacklogged: boolean;
}

/** The agents' way in. News reaches a node through its doorbell if it has one, and else through its held sync. */
export class Dispatcher {
  readonly #longPolls: LongPolls;
  readonly #notifier: DoorbellNotifier;
  readonly #rateLimit = new TokenBucket(REQUESTS_PER_SECOND, REQUESTS_PER_SECOND);
  #syncRequestedAt = -Infinity;
  #slowedTo = 0;
  readonly #batch: Batch;

  constructor(
    platform: Platform,
    private readonly transactions: Transactions,
    private readonly doorbells: Doorbells,
    private readonly logs: LogRelay,
    private readonly tags: TagResolver,
  ) {
    this.#longPolls = new LongPolls(platform);
    this.#batch = new Batch(platform, () => {
      for (const nodeId of transactions.state?.nodes.keys() ?? []) this.notify(nodeId);
    });
    this.#notifier = new DoorbellNotifier(platform, doorbells, () =>
      transactions.attempt((now) => {
        const state = transactions.load(now);
        if (state) this.#ring(state, now);
      }),
    );
  }

  /** There may be news for this node. */
  notify(nodeId: string): void {
    this.#longPolls.notify(nodeId);
    this.#notifier.mark(nodeId);
  }

  /** There may be news for every node. Telling them all takes `spreadMs`, so while many join it isn't done for each. */
  notifyAll({ timings: { spreadMs } }: State): void {
    this.#batch.add(Math.min(spreadMs, MAX_PAUSE_MS), spreadMs * SPREADS_PER_BATCH);
  }

  /** The alarm's turn. Returns whether some node may have news that it has yet to fetch. */
  onAlarm(state: State, now: number): boolean {
    this.#slowEarlyJoiners(state);
    this.#ring(state, now);
    return this.#batch.isGathering || this.#notifier.isBusy;
  }

  releaseAll(): void {
    this.#longPolls.releaseAll();
  }

  sync({ grant, keys, request, isBacklogged }: Sync, reply: Reply<SealedAnswer>): void {
    const answer = (now: number) => {
      const { state, node } = this.#admit(grant, now);
      const logs = this.logs.requestsFor(state, node, now);
      const pulls = this.tags.requestsFor(node.id);
      const hasDoorbell = this.doorbells.of(node.id) !== undefined;
      const { isGathering } = this.#batch;
      const response = respond({ state, node, request, keys, logs, pulls, hasDoorbell, isGathering, now });
      const { idleMs } = response.answer;
      if (idleMs !== undefined) {
        this.doorbells.amend(node.id, { news: newsFor(state, node.id, [...logs, ...pulls], now), dueAt: now + idleMs });
        this.#notifier.answered(node.id);
      }
      return response;
    };
    const first = this.transactions.attempt((now) => {
      // Heard before the state is brought up to date: a late alarm is no reason to lose a node that is here.
      const { state, node } = this.#admit(grant, now);
      if (isBacklogged) state.liveness.wasAway(now, OVERLOAD_WAIT_MS);
      this.#limitRate(state, now);
      if (!checkIn(state, node, request, keys.signedWith, now)) return stale(state);
      this.#longPolls.release(node.id);
      this.doorbells.bind(state, node.id, request, now);
      this.transactions.commit(state, now);
      return answer(now);
    });
    const replyIfDue = (response: Result<Outcome>, final: boolean) => {
      if (response.ok && response.value.holdMs > 0 && !final) return false;
      reply(response.ok ? { ok: true, value: response.value.answer } : response);
      return true;
    };
    if (replyIfDue(first, false) || !first.ok) return;
    this.#longPolls.hold(grant.subject, first.value.holdMs, (final) =>
      replyIfDue(this.transactions.attempt(answer), final),
    );
  }

  /** Whether the node may open a doorbell. */
  admitDoorbell(grant: Grant): Result<void> {
    return this.transactions.attempt((now) => {
      const { state, node } = this.#admit(grant, now);
      this.#limitRate(state, now);
      this.doorbells.expect(node.id);
    });
  }

  doorbellClosed(socket: Socket): void {
    if (socket.binding) this.transactions.catchUp((state, now) => this.doorbells.closed(state, socket, now));
    socket.close();
  }

  /** An agent says why it isn't syncing, though its socket works. */
  hear({ nodeId, binding }: Socket, word: typeof DOORBELL.trouble | typeof DOORBELL.waiting): void {
    this.transactions.catchUp((state, now) => {
      if (!binding) return;
      if (word === DOORBELL.waiting) this.doorbells.excuse(state, nodeId, now);
      else this.#requestSyncFromAll(state, nodeId, now);
    });
  }

  /**
   * This node's syncs fail, so it is about to fall silent. If the fault is at our end, the others would follow one by one
   * as its replicas reached them. Asked to sync now, they fail together, and the brake holds. While we know that we are
   * behind, nobody goes down, and that would only add to the load.
   */
  #requestSyncFromAll(state: State, nodeId: string, now: number): void {
    if (now < this.#syncRequestedAt + SYNC_REQUEST_EVERY_MS || state.liveness.behindForMs(now) > 0) return;
    this.#syncRequestedAt = now;
    this.doorbells.amend(nodeId, { heardAt: now });
    for (const id of state.nodes.keys()) this.requestSync(id);
  }

  /** Rings the doorbells that are due. */
  #ring(state: State, now: number): void {
    this.#notifier.ring(state, now, (nodeId) => {
      const node = state.nodes.get(nodeId);
      const logs = node ? this.logs.requestsFor(state, node, now) : [];
      return newsFor(state, nodeId, [...logs, ...this.tags.requestsFor(nodeId)], now);
    });
  }

  /** An agent that joined a far smaller cluster pings too often, and gives up too soon for an object this busy. */
  #slowEarlyJoiners({ timings }: State): void {
    if (timings.downAfterMs === this.#slowedTo) return;
    this.#slowedTo = timings.downAfterMs;
    for (const nodeId of this.doorbells.nodeIds) {
      const told = this.doorbells.of(nodeId)?.binding.downAfterMs ?? Infinity;
      if (told * OUTGROWN < timings.downAfterMs) this.requestSync(nodeId);
    }
  }

  /** Has a node sync, though it has no news. */
  requestSync(nodeId: string): void {
    this.doorbells.amend(nodeId, { news: undefined });
    this.#notifier.mark(nodeId);
  }

  #limitRate(state: State, now: number): void {
    if (this.#rateLimit.take(now)) return;
    state.liveness.wasAway(now, OVERLOAD_WAIT_MS);
    const message = `the cluster is getting over ${REQUESTS_PER_SECOND} requests a second: try again shortly`;
    throw new RequestError("overloaded", message);
  }

  #admit(grant: Grant, now: number) {
    return admitNode(this.transactions.load(now), this.transactions.store, grant);
  }
}
