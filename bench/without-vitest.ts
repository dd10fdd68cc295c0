// Stands in for vitest, which works only inside a test run. The test wrappers use just this of it.
import { setTimeout as sleep } from "node:timers/promises";

export const vi = {
  async waitFor<T>(check: () => T | Promise<T>, { timeout, interval }: { timeout: number; interval: number }) {
    const deadline = performance.now() + timeout;
    for (;;) {
      try {
        return await check();
      } catch (error) {
        if (performance.now() > deadline) throw error;
        await sleep(interval);
      }
    }
  },
};
