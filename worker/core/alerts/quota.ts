import type { State } from "../state/state.ts";
import { quotaWarnings } from "../views/forecast.ts";
import { enqueue } from "./message.ts";

/** Logs and sends the status's warning, once for each day's quota. Nobody may be looking, and then nothing can be sent. */
export function announceLowQuota(state: State, now: number): void {
  const day = state.wallClock.timestamp(now).slice(0, 10);
  const [warning] = state.cluster.quotaWarnedOn === day ? [] : quotaWarnings(state, now);
  if (!warning) return;
  state.putCluster({ ...state.cluster, quotaWarnedOn: day });
  state.journal.log({ type: "cluster.quota", message: warning.message });
  for (const webhook of [...state.webhooks.values()])
    enqueue(state, webhook, { "quota.low": [state.cluster.name] }, now);
}
