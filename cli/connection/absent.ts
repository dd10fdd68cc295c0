import { ApiError } from "../../client/index.ts";

/** For `catch`, where the thing may not exist, or an older control plane may lack its route. */
export function absent(error: unknown): undefined {
  if (error instanceof ApiError && error.status === 404) return undefined;
  throw error;
}
