import { Groups } from "./groups.ts";

/** Slot 10 comes after slot 9. */
const lastFirst = (a: string, b: string) => b.length - a.length || (a < b ? 1 : -1);

/** Groups of slot ids that are served in order. A rollout takes a few at a time, and must not sort all the rest. */
export class Queues extends Groups<string> {
  /** Last first, and may still hold ids that have left. */
  readonly #orders = new Map<string, string[]>();

  override add(key: string, id: string): void {
    if (!this.get(key).has(id)) this.#orders.delete(key);
    super.add(key, id);
  }

  override delete(key: string, id: string): boolean {
    const deleted = super.delete(key, id);
    if (deleted && this.get(key).size === 0) this.#orders.delete(key);
    return deleted;
  }

  *inOrder(key: string): Iterable<string> {
    const members = this.get(key);
    if (members.size === 0) return;
    const order = this.#orders.get(key) ?? [...members].sort(lastFirst);
    this.#orders.set(key, order);
    while (!members.has(order.at(-1) as string)) order.pop();
    for (let index = order.length - 1; index >= 0; index--) {
      const id = order[index] as string;
      if (members.has(id)) yield id;
    }
  }
}
