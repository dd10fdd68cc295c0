const NONE: ReadonlySet<never> = new Set();

/** Sets by key, with no empty set left behind. */
export class Groups<T> {
  readonly #sets = new Map<string, Set<T>>();

  get(key: string): ReadonlySet<T> {
    return this.#sets.get(key) ?? NONE;
  }

  keys(): Iterable<string> {
    return this.#sets.keys();
  }

  add(key: string, member: T): void {
    const set = this.#sets.get(key);
    if (set) set.add(member);
    else this.#sets.set(key, new Set([member]));
  }

  /** Whether it was a member. */
  delete(key: string, member: T): boolean {
    const set = this.#sets.get(key);
    const deleted = set?.delete(member) ?? false;
    if (set?.size === 0) this.#sets.delete(key);
    return deleted;
  }
}
