import type { Context } from "hono";
import { routePath } from "hono/route";
import { ERROR_STATUS, type ErrorBody } from "../../../schemas/api/error.ts";
import { secondsUntilReset } from "../../../schemas/primitives/quota.ts";
import { log, stackOf } from "../../common/log.ts";
import { quotaExceeded } from "../../common/quota-exceeded.ts";
import { isStorageFull, storageFull } from "../../common/storage-full.ts";
import { type DiskBinding, drawOnReserve, RequestError, type Result } from "../../objects/index.ts";
import { diskProblem } from "./disk.ts";
import type { Env } from "./env.ts";

export function unwrap<T>(result: Result<T>): T {
  if (!result.ok) throw new RequestError(result.code, result.message);
  return result.value;
}

export async function asRequestError(error: Error, bindings: DiskBinding): Promise<RequestError> {
  if (error instanceof RequestError) return error;
  const quota = quotaExceeded(error);
  if (quota) return quota;
  // The runtime hides the cause when it can't make an object's files, and logs each try until there is room for them.
  const problem = await diskProblem(bindings);
  if (problem && !isStorageFull(error)) await drawOnReserve(bindings);
  if (problem) return problem;
  log("error", "a request failed", { error: stackOf(error) });
  if (isStorageFull(error)) return storageFull();
  // The platform marks errors that come from an object's overload, reset or move.
  return "overloaded" in error || "retryable" in error || "durableObjectReset" in error
    ? new RequestError("unavailable", "the cluster is busy or restarting: try again")
    : new RequestError("internal", "the control plane failed; its log has the cause");
}

export async function errorResponse(error: Error, c: Context<Env>): Promise<Response> {
  const { code, message } = await asRequestError(error, c.env);
  const status = ERROR_STATUS[code];
  if (status === 401 || status === 403)
    log("warn", "a request was refused", { method: c.req.method, route: routePath(c), code });
  if (status === 401) c.header("WWW-Authenticate", "Bearer");
  if (code === "unavailable" || code === "overloaded") c.header("Retry-After", "1");
  if (code === "quota_exceeded") c.header("Retry-After", String(secondsUntilReset(Date.now())));
  return c.json({ error: { code, message } } satisfies ErrorBody, status);
}
