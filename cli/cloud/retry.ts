import { setTimeout as sleep } from "node:timers/promises";
import { ApiError, ConnectionError } from "../../client/index.ts";
import { parseDuration } from "../../schemas/primitives/milliseconds.ts";
import { note } from "../terminal/output.ts";

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 5_000;

/** Something that waiting may cure. */
export class NotYet extends Error {}

/** A new host name takes a while to resolve and to get its certificate, and a new secret to reach every location. */
const mayPass = (error: unknown): error is Error =>
  error instanceof NotYet || error instanceof ConnectionError || (error instanceof ApiError && error.status >= 500);

/** Tries until `attempt` succeeds, and says once what it is waiting for. */
export async function waitFor<T>(what: string, timeout: string, attempt: () => Promise<T>): Promise<T> {
  const deadline = performance.now() + (parseDuration(timeout) ?? 0);
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    try {
      return await attempt();
    } catch (error) {
      if (!mayPass(error)) throw error;
      const leftMs = deadline - performance.now();
      if (leftMs <= 0) throw new NotYet(`waited ${timeout} for ${what}: ${error.message}. Run this again to go on`);
      if (pauseMs === FIRST_PAUSE_MS) note(`Waiting for ${what}.`);
      await sleep(Math.min(pauseMs, leftMs));
    }
  }
}
