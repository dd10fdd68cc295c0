import { ApiError, type MusterClient } from "../../client/index.ts";
import { messageOf } from "../text/words.ts";
import { pause } from "./pause.ts";

/** With `GRACE_MS`, less than the default `downAfter`: a hung control plane is noticed before a silent node would be. */
const PULSE_MS = 5_000;
const GRACE_MS = 3_000;

/** Each wait for changes is a billed request to the cluster's object. Many proxies end one that takes a minute. */
const HOLD_MS = 55_000;

/** The pause between reads, which grows as changes keep coming. */
const COALESCE_MS = { least: 250, most: 1_000 };

/** A page that is left open is refreshed less and less often. */
const SLOWEST_REFRESH_MS = 60_000;
const RETRY_MS = { first: 500, most: 4_000 };

export interface Subject<T> {
  read(): Promise<T>;
  /** Read this often at first, even if nothing changes. */
  refreshMs?: number | undefined;
}

export type News<T> =
  | { kind: "read"; value: T }
  | { kind: "unchanged" }
  | { kind: "refused"; error: ApiError }
  | { kind: "lost"; why: string };

export interface ControlPlane extends Pick<MusterClient, "changes"> {
  /** Asks the Worker for something that doesn't wake the cluster's object. */
  ping(): Promise<unknown>;
}

/** Yields true at first and after a change, and false whenever the control plane has shown that it is still there. */
async function* pulses(plane: ControlPlane, everyMs: number, signal: AbortSignal): AsyncGenerator<boolean> {
  const ended = new AbortController();
  const changes = plane.changes(AbortSignal.any([signal, ended.signal]), { pulseMs: HOLD_MS });
  try {
    for (let result = await changes.next(); !result.done; ) {
      yield result.value;
      const next = changes.next();
      while (!(await Promise.race([next, pause(everyMs)]))) {
        await plane.ping();
        yield false;
      }
      result = await next;
    }
  } finally {
    ended.abort();
  }
}

/** Reads the subject now and after every change, and tells all that happens until `signal` aborts. */
export async function follow<T>(
  plane: ControlPlane,
  { read, refreshMs }: Subject<T>,
  listener: (news: News<T>) => void,
  signal: AbortSignal,
): Promise<void> {
  const waitMs = refreshMs ?? PULSE_MS;
  const openedAt = performance.now();
  let [readAt, busySince] = [-Infinity, 0];
  const isStale = () =>
    refreshMs !== undefined &&
    performance.now() - readAt >= Math.min(SLOWEST_REFRESH_MS, (performance.now() - openedAt) / 20);
  const tell = (news: News<T>) => signal.aborted || listener(news);

  // An overdue request is left to finish, so that a slow control plane still gets its answers through.
  let deadline: ReturnType<typeof setTimeout> | undefined;
  const expectAnswerIn = (ms: number) => {
    clearTimeout(deadline);
    deadline = setTimeout(() => tell({ kind: "lost", why: "it has stopped answering" }), ms + GRACE_MS);
  };

  let retryMs = RETRY_MS.first;
  while (!signal.aborted) {
    try {
      expectAnswerIn(0);
      for await (const changed of pulses(plane, waitMs, signal)) {
        if (changed || isStale()) {
          expectAnswerIn(0);
          if (performance.now() - readAt > 2 * COALESCE_MS.most) busySince = performance.now();
          readAt = performance.now();
          tell({ kind: "read", value: await read() });
          clearTimeout(deadline);
          const coalesceMs = Math.min(COALESCE_MS.most, Math.max(COALESCE_MS.least, (readAt - busySince) / 4));
          // Reading never takes over half of a busy control plane's time.
          await pause(Math.min(GRACE_MS, Math.max(coalesceMs, performance.now() - readAt)));
        } else {
          tell({ kind: "unchanged" });
        }
        retryMs = RETRY_MS.first;
        expectAnswerIn(waitMs);
      }
    } catch (error) {
      clearTimeout(deadline);
      const refused = error instanceof ApiError && error.status < 500 && error.status !== 429;
      tell(refused ? { kind: "refused", error } : { kind: "lost", why: messageOf(error) });
      await pause(retryMs);
      retryMs = Math.min(retryMs * 2, RETRY_MS.most);
    }
  }
}
