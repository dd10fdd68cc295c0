type User = { specHash?: string | undefined };

/** Counts the records that refer to each template. */
export class TemplateUses {
  readonly #counts = new Map<string, number>();

  /** Returns the hashes that have lost their last user. */
  swap(before: readonly User[], after: readonly User[]): string[] {
    const counts = this.#counts;
    for (const { specHash } of after) if (specHash) counts.set(specHash, (counts.get(specHash) ?? 0) + 1);
    const unused: string[] = [];
    for (const { specHash } of before) {
      if (!specHash) continue;
      counts.set(specHash, (counts.get(specHash) ?? 0) - 1);
      if (counts.get(specHash) === 0 && counts.delete(specHash)) unused.push(specHash);
    }
    return unused;
  }
}
