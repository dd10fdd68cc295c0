/** Hands values from a callback to one reader. Those that came before its end, or its failure, are still read. */
export class Queue<T> {
  readonly #values: T[] = [];
  #ending: { error?: Error | undefined } | undefined;
  #wake = () => {};

  get length(): number {
    return this.#values.length;
  }

  get hasEnded(): boolean {
    return this.#ending !== undefined;
  }

  push(value: T): void {
    if (this.#ending) return;
    this.#values.push(value);
    this.#wake();
  }

  /** Only the first call counts. */
  end(error?: Error): void {
    this.#ending ??= { error };
    this.#wake();
  }

  /** Undefined at the end. */
  async take(): Promise<T | undefined> {
    while (this.#values.length === 0 && !this.#ending) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    if (this.#values.length === 0 && this.#ending?.error) throw this.#ending.error;
    return this.#values.shift();
  }
}
