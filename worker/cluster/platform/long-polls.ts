import type { Result } from "../../common/request-error.ts";
import type { Platform } from "./platform.ts";

export type Reply<T> = (result: Result<T>) => void;

interface Request {
  /** Answers if there is news, or regardless when `final`. Returns whether it did. */
  attempt(final: boolean): boolean;
  cancelTimer(): void;
}

/** Long polls, each waiting for news or for its time to run out. A key has at most one. */
export class LongPolls {
  readonly #platform: Pick<Platform, "setTimer">;
  readonly #requests = new Map<string, Request>();

  constructor(platform: Pick<Platform, "setTimer">) {
    this.#platform = platform;
  }

  get size(): number {
    return this.#requests.size;
  }

  hold(key: string, holdMs: number, attempt: Request["attempt"]): void {
    this.release(key);
    this.#requests.set(key, { attempt, cancelTimer: this.#platform.setTimer(holdMs, () => this.release(key)) });
  }

  /** There may be news for this key. */
  notify(key: string): void {
    const request = this.#requests.get(key);
    if (!request?.attempt(false)) return;
    request.cancelTimer();
    this.#requests.delete(key);
  }

  releaseAll(): void {
    for (const key of [...this.#requests.keys()]) this.release(key);
  }

  release(key: string): void {
    const request = this.#requests.get(key);
    this.#requests.delete(key);
    request?.cancelTimer();
    request?.attempt(true);
  }
}
