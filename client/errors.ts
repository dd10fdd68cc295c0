/** The control plane refused, or Cloudflare did for a spent quota. `code` is one of those in schemas/api/error.ts. */
export class ApiError extends Error {
  override readonly name = "ApiError";

  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** No answer came, or it came from something other than Muster. A write may still have happened. */
export class ConnectionError extends Error {
  override readonly name = "ConnectionError";
}
