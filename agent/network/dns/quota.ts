/** A limit on things in progress, of which no one address can take all. */
export class Quota {
  readonly #held = new Map<string, number>();
  #total = 0;

  constructor(private readonly limits: { each: number; total: number }) {}

  /** Does nothing, and gives undefined, if the address is over its limit. */
  async within<T>(address: string, work: () => Promise<T>): Promise<T | undefined> {
    if (this.#total >= this.limits.total || (this.#held.get(address) ?? 0) >= this.limits.each) return undefined;
    this.#count(address, 1);
    try {
      return await work();
    } finally {
      this.#count(address, -1);
    }
  }

  #count(address: string, change: number): void {
    const held = (this.#held.get(address) ?? 0) + change;
    if (held === 0) this.#held.delete(address);
    else this.#held.set(address, held);
    this.#total += change;
  }
}
