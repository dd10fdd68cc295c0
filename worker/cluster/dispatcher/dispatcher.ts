import type { SyncRequest } from "../../../schemas/protocol/sync.ts";
import { Refusal, type Result } from "../../common/request-error.ts";
import { isLive } from "../../core/nodes/failure-detector.ts";
import { beforeFirstSync } from "../../core/state/presence.ts";
import type { State } from "../../core/state/state.ts";
import { admitNode, type Grant } from "../access/admit.ts";
import { Ringer } from "../doorbell/doorbell-notifier.ts";
import type { Doorbells } from "../doorbell/doorbells.ts";
import { HeldRequests, type Reply } from "../platform/long-polls.ts";
import type { Platform, Socket } from "../platform/platform.ts";
import { Allowance } from "../platform/token-bucket.ts";
import type { Keeper } from "../transactions/transactions.ts";
import { checkIn } from "./check-in.ts";
import type { LogRelay } from "./log-relay.ts";
import { type KeyIds, newsFor, type Outcome, respond, type SealedAnswer, stale } from "./sync-answer.ts";

/** About what the platform lets one object serve. Refusing is cheap, and leaves room for the operator. */
const REQUESTS_PER_SECOND = 1_000;

const ROLL_CALL_EVERY_MS = 60_000;
const MAX_GATHERING_MS = 1_000;
const OUTGROWN = 1.5;

/** The agents' way in. News reaches a node through its doorbell if it has one, and else through its held sync. */
export class Switchboard {
  readonly #held: HeldRequests;
  readonly #ringer: Ringer;
  readonly #allowance = new Allowance(REQUESTS_PER_SECOND, REQUESTS_PER_SECOND);
  #rollCalledAt = -Infinity;
  #isGathering = false;

  constructor(
    private readonly platform: Platform,
    private readonly keeper: Keeper,
    private readonly doorbells: Doorbells,
    private readonly logs: LogRelay,
  ) {
    this.#held = new HeldRequests(platform);
    this.#ringer = new Ringer(platform, doorbells, () =>
      keeper.attempt((now) => {
        const state = keeper.load(now);
        if (state) this.ring(state, now);
      }),
    );
  }

  /** There may be news for this node. */
  nudge(nodeId: string): void {
    this.#held.nudge(nodeId);
    this.#ringer.mark(nodeId);
  }

  /** There may be news for every node. While many join at once, it is gathered for a moment. */
  nudgeAll(state: State): void {
    if (this.#isGathering) return;
    this.#isGathering = true;
    this.platform.setTimer(Math.min(state.timings.spreadMs, MAX_GATHERING_MS), () => {
      this.#isGathering = false;
      for (const nodeId of state.nodes.keys()) this.nudge(nodeId);
    });
  }

  /** Some node may have news that it has yet to fetch. */
  get isBusy(): boolean {
    return this.#isGathering || this.#ringer.isBusy;
  }

  /** Rings the doorbells that are due. */
  ring(state: State, now: number): void {
    this.#ringer.ring(state, now, (nodeId) => {
      const node = state.nodes.get(nodeId);
      return newsFor(state, nodeId, node ? this.logs.requestsFor(state, node, now) : []);
    });
  }

  releaseAll(): void {
    this.#held.releaseAll();
  }

  sync(grant: Grant, keys: KeyIds, request: SyncRequest, reply: Reply<SealedAnswer>): void {
    const answer = (now: number) => {
      const { state, node } = this.#admit(grant, now);
      const logs = this.logs.requestsFor(state, node, now);
      const hasDoorbell = this.doorbells.of(node.id) !== undefined;
      const response = respond({ state, node, request, keys, logs, hasDoorbell, now });
      const { idleMs } = response.answer;
      if (idleMs !== undefined) {
        this.doorbells.amend(node.id, { news: newsFor(state, node.id, logs), dueAt: now + idleMs });
        this.#ringer.answered(node.id);
      }
      return response;
    };
    const first = this.keeper.attempt((now) => {
      // Heard before the state is brought up to date: a late alarm is no reason to lose a node that is here.
      const { state, node } = this.#admit(grant, now);
      if (!this.#allowance.take(now)) this.#turnAway(state, node.id, request, now);
      if (!checkIn(state, node, request, keys.signedWith, now)) return stale(state);
      this.#held.release(node.id);
      this.doorbells.bind(state, node.id, request, now);
      this.keeper.commit(state, now);
      return answer(now);
    });
    const replyIfDue = (response: Result<Outcome>, final: boolean) => {
      if (response.ok && response.value.holdMs > 0 && !final) return false;
      reply(response.ok ? { ok: true, value: response.value.answer } : response);
      return true;
    };
    if (replyIfDue(first, false) || !first.ok) return;
    this.#held.hold(grant.subject, first.value.holdMs, (final) => replyIfDue(this.keeper.attempt(answer), final));
  }

  /** Whether the node may open a doorbell. */
  admitDoorbell(grant: Grant): Result<void> {
    return this.keeper.attempt((now) => {
      const { node } = this.#admit(grant, now);
      if (!this.#allowance.take(now)) throw overloaded();
      this.doorbells.expect(node.id);
    });
  }

  doorbellClosed(socket: Socket): void {
    if (socket.binding) this.keeper.catchUp((state, now) => this.doorbells.closed(state, socket, now));
    socket.close();
  }

  /**
   * This node's syncs fail though its socket works, so it is about to fall silent. If the fault is at our end, the others
   * would follow one by one as its replicas reached them. Asked to sync now, they fail together, and the brake holds.
   */
  callRoll({ nodeId, binding }: Socket): void {
    this.keeper.catchUp((state, now) => {
      if (!binding || now < this.#rollCalledAt + ROLL_CALL_EVERY_MS) return;
      this.#rollCalledAt = now;
      this.doorbells.amend(nodeId, { heardAt: now });
      for (const id of state.nodes.keys()) this.#summon(id);
    });
  }

  /** An agent that joined a far smaller cluster pings too often, and gives up too soon for an object this busy. */
  slowEarlyJoiners({ timings }: State): void {
    for (const nodeId of this.doorbells.nodeIds) {
      const told = this.doorbells.of(nodeId)?.binding.downAfterMs ?? Infinity;
      if (told * OUTGROWN < timings.downAfterMs) this.#summon(nodeId);
    }
  }

  /** Has a node sync, though it has no news. */
  #summon(nodeId: string): void {
    this.doorbells.amend(nodeId, { news: "" });
    this.#ringer.mark(nodeId);
  }

  /** Our overload is no fault of the node's, so it still counts as heard. */
  #turnAway(state: State, nodeId: string, { session }: SyncRequest, now: number): never {
    const node = state.nodes.get(nodeId);
    if (node && isLive(node)) {
      state.presence.set(nodeId, { ...(state.presence.get(nodeId) ?? beforeFirstSync(now)), heardAt: now });
      if (session === node.session?.id) this.doorbells.amend(nodeId, { heardAt: now, dueAt: now });
    }
    throw overloaded();
  }

  #admit(grant: Grant, now: number) {
    return admitNode(this.keeper.load(now), this.keeper.store, grant);
  }
}

const overloaded = () =>
  new Refusal("overloaded", `the cluster is getting over ${REQUESTS_PER_SECOND} requests a second: try again shortly`);
