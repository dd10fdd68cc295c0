import type { Platform } from "./platform.ts";

/** Does one thing for a run of changes, when they pause or have gone on for too long. */
export class Batch {
  #gathering: { since: number; cancel(): void } | undefined;

  constructor(
    private readonly platform: Pick<Platform, "now" | "setTimer">,
    private readonly flush: () => void,
  ) {}

  get isGathering(): boolean {
    return this.#gathering !== undefined;
  }

  add(pauseMs: number, longestMs: number): void {
    const now = this.platform.now();
    const since = this.#gathering?.since ?? now;
    if (now + pauseMs > since + longestMs && this.#gathering) return;
    this.#gathering?.cancel();
    const cancel = this.platform.setTimer(pauseMs, () => {
      this.#gathering = undefined;
      this.flush();
    });
    this.#gathering = { since, cancel };
  }
}
