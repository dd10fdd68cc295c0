import { DOORBELL } from "../../../schemas/protocol/doorbell.ts";
import type { State } from "../../core/state/state.ts";
import type { News, Platform } from "../platform/platform.ts";
import { TokenBucket } from "../platform/token-bucket.ts";
import type { Doorbells } from "./doorbells.ts";
import { isNew } from "./news.ts";

/** A ring brings two or three syncs, and an object serves about a thousand a second. */
const RINGS_PER_SECOND = 400;
const PACE_MS = 100;
/**
 * An object that falls behind must ring less, or its backlog outlasts the agents' patience and they all turn to
 * polling. A ring counts for only a second, so that dead nodes don't hold up the living.
 */
const MAX_AWAITED = 80;
const AWAITED_FOR_MS = 1_000;
const RINGS_PER_HEARTBEAT = 3;

/** Rings the doorbells of nodes that have news, again and again until they sync. */
export class DoorbellNotifier {
  readonly #rateLimit = new TokenBucket(RINGS_PER_SECOND, RINGS_PER_SECOND / 4);
  /** Nodes that may have news. */
  readonly #marked = new Set<string>();
  /** When each was last rung, oldest first. */
  readonly #unanswered = new Map<string, number>();
  #timer: { isPrompt: boolean; cancel(): void } | undefined;

  /** @param onDue Must lead to a call of `ring`. */
  constructor(
    private readonly platform: Pick<Platform, "setTimer">,
    private readonly doorbells: Doorbells,
    private readonly onDue: () => void,
  ) {}

  get isBusy(): boolean {
    return this.#marked.size + this.#unanswered.size > 0;
  }

  /** It is looked at after the present input, so a node isn't rung for what its own sync is about to tell it. */
  mark(nodeId: string): void {
    if (!this.doorbells.of(nodeId) || this.#unanswered.has(nodeId)) return;
    this.#marked.add(nodeId);
    if (!this.#timer?.isPrompt) this.#plan(0);
  }

  answered(nodeId: string): void {
    this.#marked.delete(nodeId);
    this.#unanswered.delete(nodeId);
    if (!this.isBusy) this.#plan(Infinity);
  }

  ring(state: State, now: number, newsFor: (nodeId: string) => News): void {
    const repeatMs = Math.ceil(state.timings.heartbeatMs / RINGS_PER_HEARTBEAT);
    for (const [nodeId, rungAt] of this.#unanswered) {
      if (now < rungAt + repeatMs) break;
      this.#unanswered.delete(nodeId);
      this.#marked.add(nodeId);
    }
    let awaited = [...this.#unanswered.values()].filter((rungAt) => now < rungAt + AWAITED_FOR_MS).length;
    for (const nodeId of this.#marked) {
      const doorbell = this.doorbells.of(nodeId);
      if (doorbell && isNew(newsFor(nodeId), doorbell.binding.news)) {
        if (++awaited > MAX_AWAITED || !this.#rateLimit.take(now)) break;
        const downAfterMs = state.liveness.downAfterMsOf(nodeId);
        this.doorbells.amend(nodeId, { dueAt: Math.min(doorbell.binding.dueAt, now), downAfterMs });
        doorbell.socket.send(DOORBELL.ring);
        this.#unanswered.set(nodeId, now);
      }
      this.#marked.delete(nodeId);
    }
    const [oldest = Infinity] = this.#unanswered.values();
    this.#plan(this.#marked.size > 0 ? PACE_MS : oldest + repeatMs - now);
  }

  #plan(delayMs: number): void {
    this.#timer?.cancel();
    this.#timer = undefined;
    if (delayMs === Infinity) return;
    const cancel = this.platform.setTimer(delayMs, () => {
      this.#timer = undefined;
      this.onDue();
    });
    this.#timer = { isPrompt: delayMs <= PACE_MS, cancel };
  }
}
