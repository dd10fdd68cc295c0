import type { Context } from "hono";
import { routePath } from "hono/route";
import { ERROR_STATUS, type ErrorBody } from "../../../schemas/api/error.ts";
import { log, stackOf } from "../../common/log.ts";
import { RequestError, type Result } from "../../objects/index.ts";

export function unwrap<T>(result: Result<T>): T {
  if (!result.ok) throw new RequestError(result.code, result.message);
  return result.value;
}

export function asRequestError(error: Error): RequestError {
  if (error instanceof RequestError) return error;
  log("error", "a request failed", { error: stackOf(error) });
  // The platform marks errors that come from an object's overload, reset or move.
  return "overloaded" in error || "retryable" in error || "durableObjectReset" in error
    ? new RequestError("unavailable", "the cluster is busy or restarting: try again")
    : new RequestError("internal", "the control plane failed; its log has the cause");
}

export function errorResponse(error: Error, c: Context): Response {
  const { code, message } = asRequestError(error);
  const status = ERROR_STATUS[code];
  if (status === 401 || status === 403)
    log("warn", "a request was refused", { method: c.req.method, route: routePath(c), code });
  if (status === 401) c.header("WWW-Authenticate", "Bearer");
  if (code === "unavailable" || code === "overloaded") c.header("Retry-After", "1");
  return c.json({ error: { code, message } } satisfies ErrorBody, status);
}
