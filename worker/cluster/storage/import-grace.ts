import { ANY_SESSION, isAwaited, isLive, planReview, silentSince } from "../../core/nodes/failure-detector.ts";
import { beforeFirstSync } from "../../core/state/presence.ts";
import type { State } from "../../core/state/state.ts";
import type { Sql } from "../platform/platform.ts";

/** Gives the operator time to point an imported cluster's agents at it. A node's first check-in ends its own. */
export class Grace {
  readonly #sql: Sql;
  #until = 0;
  /** The `listeningSince` from which the awaited nodes' patience was last measured. */
  #measuredFrom = 0;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  begin(state: State, until: number, now: number): void {
    for (const node of [...state.nodes.values()].filter(isLive)) {
      state.putNode({ ...node, session: { id: ANY_SESSION, bootId: node.session?.bootId ?? "", sequence: 0 } });
    }
    // A rollout mustn't fail for want of a node that isn't due yet.
    for (const slot of [...state.slots.values()]) {
      if (slot.handover) state.putSlot({ ...slot, handover: { ...slot.handover, since: until } });
    }
    this.#sql.exec("UPDATE grace SET until = ?", until);
    this.restore(state, now);
  }

  /** For a state that was just loaded. */
  restore(state: State, now: number): void {
    const until = this.#sql.exec<{ until: number }>("SELECT until FROM grace")[0]?.until ?? 0;
    this.#until = until > now ? until : 0;
    this.#measuredFrom = 0;
    if (this.#until === 0) return;
    state.listeningSince = now;
    this.apply(state, now);
  }

  /** Has each awaited node's silence run out when the grace does. Call it before reconciling. */
  apply(state: State, now: number): void {
    if (this.#until === 0 || state.listeningSince === this.#measuredFrom) return;
    this.#measuredFrom = state.listeningSince;
    for (const node of state.nodes.values()) {
      if (!isLive(node) || !isAwaited(node)) continue;
      const presence = beforeFirstSync(now, node.lastSeen);
      state.presence.set(node.id, presence);
      presence.downAfterMs = this.#until - silentSince(state, node);
      planReview(state, node, now);
    }
  }
}
