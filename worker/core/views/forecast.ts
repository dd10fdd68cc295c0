import type { Status, Warning } from "../../../schemas/api/status.ts";
import { DAY_MS } from "../../../schemas/primitives/quota.ts";
import { timestamp } from "../primitives/format.ts";
import { lastCallMs } from "../state/outage-grace.ts";
import type { State } from "../state/state.ts";

const FREE_REQUESTS_PER_DAY = 100_000;
const PINGS_PER_REQUEST = 20;
const WARN_AT_REQUESTS = 0.95 * FREE_REQUESTS_PER_DAY;

/** A new cluster's first minutes are busy ones. */
const WARN_AFTER_MINUTES = 5;

/** The platform answers pings unseen, and an idle alarm stores no count, so these follow from the timings. */
function uncountedPerDay({ timings: { heartbeatMs, downAfterMs }, liveness, liveNodeCount }: State): number {
  if (liveNodeCount === 0) return 0;
  const alarms = DAY_MS / (downAfterMs - lastCallMs(downAfterMs) - heartbeatMs);
  return alarms + ((liveNodeCount - liveness.polling().length) * DAY_MS) / heartbeatMs / PINGS_PER_REQUEST;
}

const roundToHundreds = (count: number) => Math.round(count / 100) * 100;

/** What Cloudflare bills the cluster's object for. */
export function forecastView(state: State, now: number): Status["forecast"] & { requestsToday: number } {
  const { requests, wallClock } = state;
  const time = wallClock.at(now);
  const uncounted = uncountedPerDay(state);
  const todayMs = Math.min(time % DAY_MS, now - state.cluster.createdAt);
  return {
    requestsPerDay: roundToHundreds(uncounted + requests.pace(time).perDay),
    requestsToday: roundToHundreds((uncounted * todayMs) / DAY_MS + requests.today(time)),
    freeRequestsPerDay: FREE_REQUESTS_PER_DAY,
  };
}

export function quotaWarnings(state: State, now: number): Warning[] {
  if (state.plan !== "free") return [];
  const time = state.wallClock.at(now);
  const { requestsPerDay, requestsToday } = forecastView(state, now);
  const perDay = state.requests.pace(time).minutes >= WARN_AFTER_MINUTES ? requestsPerDay : 0;
  const leftMs = DAY_MS - (time % DAY_MS);
  const byMidnight = requestsToday + (perDay * leftMs) / DAY_MS;
  if (Math.max(perDay, byMidnight) < WARN_AT_REQUESTS) return [];

  const percent = (count: number) => `${Math.round((100 * count) / FREE_REQUESTS_PER_DAY)}%`;
  const spentInMs = (Math.max(0, FREE_REQUESTS_PER_DAY - requestsToday) / Math.max(1, perDay)) * DAY_MS;
  const message =
    spentInMs < leftMs
      ? `today's requests on Cloudflare's free plan will be used up at about ${timestamp(time + spentInMs).slice(11, 16)} UTC`
      : `at this pace, a day's requests would be ${percent(Math.max(perDay, byMidnight))} of Cloudflare's free plan`;
  const reason = 'poll less often or raise downAfter; on Workers Paid, say so with "muster cloud deploy --plan paid"';
  return [{ kind: "quota", message, reason }];
}
