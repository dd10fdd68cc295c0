export type Level = "info" | "warn" | "error";

/** In the form of the Worker's own lines. */
export const logLine = (level: Level, message: string) =>
  JSON.stringify({ time: new Date().toISOString(), level, message });
