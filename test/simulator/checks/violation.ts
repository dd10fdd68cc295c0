export class Violation extends Error {
  constructor(
    readonly check: string,
    detail: string,
  ) {
    super(`${check}: ${detail}`);
  }
}

/** The detail is made only on failure, since checks run millions of times. */
export function ensure(holds: unknown, check: string, detail: () => string): asserts holds {
  if (!holds) throw new Violation(check, detail());
}
