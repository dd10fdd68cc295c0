import { reviewAlerts } from "../../core/alerts/alerts.ts";
import { contain } from "../../core/state/containment.ts";
import type { WebhookRecord } from "../../core/state/records.ts";
import { WHOLE_CLUSTER } from "../../core/state/records.ts";
import type { State } from "../../core/state/state.ts";
import { DELIVERY_TIMEOUT_MS, type Delivery } from "../platform/platform.ts";

/** A review reads every task, so a busy cluster gets one in this time and no more. */
const REVIEW_DELAY_MS = 1_000;

/** After each failed attempt. With the first, that is ten tries in two hours. */
const RETRY_DELAYS_MS = [1, 5, 15, 60, 180, 600, 1_200, 1_800, 3_600].map((seconds) => seconds * 1_000);

/**
 * Decides when alerts are reviewed and sent. A webhook gets its messages in order and at least once:
 * an attempt is stored before it is made, and nothing ever waits for one.
 */
export class WebhookOutbox {
  #reviewAt = 0;
  #state: State | undefined;

  /** Call it between reconciling and committing. Returns what to send once the commit has succeeded. */
  advance(state: State, now: number): Delivery[] {
    if (state.webhooks.size === 0) return [];
    if (state !== this.#state) this.#reviewAt = now;
    this.#state = state;
    if (now >= this.#reviewAt) {
      this.#reviewAt = Infinity;
      contain(state, WHOLE_CLUSTER, "alerts", now, () => {
        this.#reviewAt = reviewAlerts(state, now);
      });
    } else if (!state.journal.isEmpty) this.#reviewAt = Math.min(this.#reviewAt, now + REVIEW_DELAY_MS);
    return [...state.webhooks.values()].flatMap((webhook) => attempt(state, webhook, now));
  }

  nextDeadline({ webhooks }: State): number {
    if (webhooks.size === 0) return Infinity;
    return Math.min(this.#reviewAt, ...Array.from(webhooks.values(), ({ outbox }) => outbox[0]?.dueAt ?? Infinity));
  }
}

function attempt(state: State, webhook: WebhookRecord, now: number): Delivery[] {
  const [queued, ...rest] = webhook.outbox;
  if (!queued || now < queued.dueAt) return [];
  const { name, sealedTarget } = webhook;
  if (queued.attempts > RETRY_DELAYS_MS.length) {
    const message = `an alert for webhook ${name} was dropped after ${queued.attempts} attempts: ${webhook.lastError}`;
    state.journal.log({ type: "webhook.failed", message });
    const lighter = { ...webhook, outbox: rest };
    state.putPlain("webhooks", name, lighter);
    return attempt(state, lighter, now);
  }
  // If memory is lost before the result is in, this is when it is tried again.
  const tried = { ...queued, attempts: queued.attempts + 1, dueAt: now + 2 * DELIVERY_TIMEOUT_MS };
  state.putPlain("webhooks", name, { ...webhook, outbox: [tried, ...rest] });
  return [{ webhook: name, sealedTarget, id: queued.id, body: queued.body }];
}

export function recordDelivery(
  state: State,
  { webhook: name, id }: Delivery,
  error: string | undefined,
  now: number,
): void {
  const webhook = state.webhooks.get(name);
  const [queued, ...rest] = webhook?.outbox ?? [];
  if (!webhook || queued?.id !== id) return;
  const retry = { ...queued, dueAt: now + (RETRY_DELAYS_MS[queued.attempts - 1] ?? 0) };
  const result = error === undefined ? { outbox: rest, lastDeliveredAt: now } : { outbox: [retry, ...rest] };
  state.putPlain("webhooks", name, { ...webhook, ...result, lastError: error });
}
