import { ApiError, ConnectionError } from "./errors.ts";

const TRIES = 4;
const RETRY_MS = 500;

/** For a request that may be made twice, so that one which is lost needn't cost a whole transfer. */
export async function persist<T>(request: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await request();
    } catch (error) {
      const passes = error instanceof ConnectionError || (error instanceof ApiError && error.code === "unavailable");
      if (!passes || tries === TRIES) throw error;
      await new Promise((resolve) => setTimeout(resolve, tries * RETRY_MS));
    }
  }
}
