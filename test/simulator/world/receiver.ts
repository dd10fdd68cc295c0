import { AlertMessage } from "../../../schemas/api/webhook.ts";
import { DELIVERY_TIMEOUT_MS, type Delivery } from "../../../worker/cluster/platform/platform.ts";
import type { Context } from "./context.ts";

/** The far end of a webhook. As a real one should, it ignores a message whose id it has seen. */
export class Receiver {
  readonly messages: AlertMessage[] = [];
  isUp = true;
  attempts = 0;
  readonly #seen = new Set<string>();

  constructor(private readonly context: Context) {}

  receive({ id, body }: Delivery, done: (error: string | undefined) => void): void {
    const { time, random, rates } = this.context;
    this.attempts += 1;
    if (!this.isUp || random.chance(rates.lostMessage)) {
      time.after(DELIVERY_TIMEOUT_MS, () => done("it didn't answer in time"));
      return;
    }
    if (!this.#seen.has(id)) this.messages.push(AlertMessage.parse(JSON.parse(body)));
    this.#seen.add(id);
    time.after(50, () => done(undefined));
  }
}
