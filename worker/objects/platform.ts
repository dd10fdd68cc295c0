import type { Platform, SqlValue } from "../cluster/platform.ts";

export function platformOf({ storage }: DurableObjectState): Platform {
  return {
    sql: {
      exec: <Row extends Record<string, SqlValue>>(query: string, ...bindings: SqlValue[]) =>
        storage.sql.exec<Row>(query, ...bindings).toArray(),
      transaction: (work) => storage.transactionSync(work),
    },
    now: () => Date.now(),
    randomId: () => crypto.randomUUID().replaceAll("-", ""),
    // Not awaited: a failed write resets the object and fails the answer that was waiting on it.
    setAlarm: (time) => void (time === null ? storage.deleteAlarm() : storage.setAlarm(time)),
    setTimer(delayMs, callback) {
      const timer = setTimeout(callback, delayMs);
      return () => clearTimeout(timer);
    },
    logError: (message, error) =>
      console.error(JSON.stringify({ level: "error", message, error: error instanceof Error ? error.stack : error })),
  };
}
