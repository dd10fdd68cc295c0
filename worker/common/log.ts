export type LogFields = Record<string, string | number | undefined>;

/** One JSON line, which Workers Logs indexes by field. Never pass it a header, a body or a secret's value. */
export function log(level: "info" | "warn" | "error", message: string, fields: LogFields = {}): void {
  console[level](JSON.stringify({ time: new Date().toISOString(), level, message, ...fields }));
}

export const stackOf = (error: unknown) => (error instanceof Error ? error.stack : String(error));
