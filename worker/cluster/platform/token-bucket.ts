/** A token bucket: so many a second, and up to `burst` at once after a pause. */
export class TokenBucket {
  #left = 0;
  #at = -Infinity;

  constructor(
    private readonly perSecond: number,
    private readonly burst: number,
  ) {}

  /** Whether there was one to take. */
  take(now: number): boolean {
    this.#left = Math.min(this.burst, this.#left + (Math.max(0, now - this.#at) * this.perSecond) / 1_000);
    this.#at = now;
    if (this.#left < 1) return false;
    this.#left -= 1;
    return true;
  }
}
