import { lastCallMs } from "../../core/state/outage-grace.ts";
import type { WallClock } from "../../core/state/wall-clock.ts";
import { heardAt } from "../doorbell/doorbells.ts";
import type { Platform } from "../platform/platform.ts";
import type { Store } from "../storage/store.ts";

/**
 * When an object with nothing in memory next has work, as far as can be told without loading the cluster.
 * That is now, unless it was idle when it hibernated, and every live node is still pinging.
 */
export function idleUntil(
  store: Store,
  platform: Pick<Platform, "sockets">,
  wallClock: WallClock,
  now: number,
): number {
  let until = store.readIdleUntil();
  if (until <= now) return now;
  const silent = new Set(store.liveNodeIds());
  if (silent.size === 0) return now;
  for (const socket of platform.sockets()) {
    const { nodeId, binding } = socket;
    if (!binding || !silent.delete(nodeId)) continue;
    const downAt = heardAt({ socket, binding }, wallClock, now) + binding.downAfterMs;
    until = Math.min(until, downAt - lastCallMs(binding.downAfterMs));
  }
  return silent.size === 0 ? until : now;
}
