import { setImmediate } from "node:timers/promises";
import TinyQueue from "tinyqueue";

export const START = Date.UTC(2030, 0, 1);

interface Timer {
  at: number;
  order: number;
  callback: (() => void) | undefined;
}

/** The one clock. Each timer is a step, and all the promises that it settles run before the next. */
export class Time {
  now = START;
  steps = 0;
  afterStep = () => {};
  readonly #timers = new TinyQueue<Timer>([], (a, b) => a.at - b.at || a.order - b.order);
  #order = 0;

  after(delayMs: number, callback: () => void): () => void {
    const timer: Timer = { at: this.now + Math.max(0, Math.ceil(delayMs)), order: this.#order++, callback };
    this.#timers.push(timer);
    return () => {
      timer.callback = undefined;
    };
  }

  /** Runs for this long, or until `done` holds. */
  async run(durationMs: number, done = () => false): Promise<void> {
    const end = this.now + durationMs;
    await this.#finishStep();
    while (!done()) {
      const timer = this.#timers.peek();
      if (!timer || timer.at > end) {
        this.now = end;
        return;
      }
      this.#timers.pop();
      if (!timer.callback) continue;
      this.now = timer.at;
      timer.callback();
      await this.#finishStep();
    }
  }

  async #finishStep(): Promise<void> {
    await setImmediate();
    this.steps += 1;
    this.afterStep();
  }
}
