import { reviewOrders } from "../../core/ingress/orders.ts";
import { outdateSections } from "../../core/ingress/sections.ts";
import { contain } from "../../core/state/containment.ts";
import { WHOLE_CLUSTER } from "../../core/state/records.ts";
import type { State } from "../../core/state/state.ts";
import type { WallClock } from "../../core/state/wall-clock.ts";

/** Decides when certificates are reviewed, and keeps what the proxies are told up to date. */
export class IngressController {
  #reviewAt = Infinity;
  #reviewed: { state: State; wallClock: WallClock } | undefined;

  get nextDeadline(): number {
    return this.#reviewAt;
  }

  /** Call it between reconciling and committing. */
  advance(state: State, now: number): void {
    const { wallClock, journal } = state;
    const isSame = this.#reviewed?.state === state && this.#reviewed.wallClock === wallClock && journal.isEmpty;
    if (isSame && now < this.#reviewAt && !state.errors.has(WHOLE_CLUSTER)) return;
    this.#reviewed = { state, wallClock };
    this.#reviewAt = Infinity;
    if (state.ingress.size === 0) return;
    contain(state, WHOLE_CLUSTER, "certificates", now, () => {
      this.#reviewAt = reviewOrders(state, now);
    });
    outdateSections(state);
  }
}
