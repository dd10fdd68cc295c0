import type { ErrorCode } from "../../schemas/api/error.ts";

/** A request that is turned down for a reason that its sender can act on. */
export class RequestError extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
  ) {
    super(message);
  }
}

/** An exception loses its class on the way from the object to the Worker, so refusals travel as values. */
export type Result<T> = { ok: true; value: T } | { ok: false; code: ErrorCode; message: string };
