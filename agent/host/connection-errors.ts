import { explainTlsFailure } from "../../schemas/primitives/tls-failure.ts";

/** Why a connection failed. A name with several addresses fails once for each, and the first stands for all. */
export function explainFailure(error: unknown): string {
  const cause: unknown = error instanceof AggregateError ? error.errors[0] : error;
  return cause instanceof Error ? (explainTlsFailure(cause) ?? cause.message) : String(cause);
}
