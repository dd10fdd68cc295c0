/** What heartbeats tell. It is never stored, so that a quiet cluster writes nothing. */
export interface Presence {
  /** By a sync or a ping. */
  heardAt: number;
  syncedAt: number;
  sequence: number;
  /** The one that its agent was last told. */
  downAfterMs: number;
  /** Retired tasks that the agent is known to have been told about. */
  told?: ReadonlySet<string> | undefined;
  /** Undefined while it has a doorbell. */
  pollingSince?: number | undefined;
}

export const beforeFirstSync = (now: number, heardAt = now): Presence => ({
  heardAt,
  syncedAt: 0,
  sequence: 0,
  downAfterMs: 0,
  pollingSince: now,
});
