// Apart from the schema, so that the CLI can list them without loading zod.
export const TASK_STATES = [
  "pending",
  "starting",
  "running",
  "unhealthy",
  "restarting",
  "stopping",
  "completed",
  "failed",
  "lost",
] as const;
