import { ApiError, type MusterClient } from "../../client/index.ts";
import { messageOf } from "../text/words.ts";
import { pause } from "./pause.ts";

/** With `GRACE_MS`, less than the default `downAfter`: a hung control plane is noticed before a silent node would be. */
const WAIT_MS = 5_000;
const GRACE_MS = 3_000;
const COALESCE_MS = 250;
const RETRY_MS = { first: 500, most: 4_000 };

export interface Subject<T> {
  read(): Promise<T>;
  /** Read this often even if nothing changes. */
  refreshMs?: number | undefined;
}

export type News<T> =
  | { kind: "read"; value: T }
  | { kind: "unchanged" }
  | { kind: "refused"; error: ApiError }
  | { kind: "lost"; why: string };

/** Reads the subject now and after every change, and tells all that happens until `signal` aborts. */
export async function follow<T>(
  client: Pick<MusterClient, "changes">,
  { read, refreshMs }: Subject<T>,
  listener: (news: News<T>) => void,
  signal: AbortSignal,
): Promise<void> {
  const waitMs = refreshMs ?? WAIT_MS;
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
      for await (const changed of client.changes(signal, { pulseMs: waitMs })) {
        if (changed || refreshMs !== undefined) {
          expectAnswerIn(0);
          const started = performance.now();
          tell({ kind: "read", value: await read() });
          clearTimeout(deadline);
          // A burst makes one read, and reading never takes over half of a busy control plane's time.
          await pause(Math.min(GRACE_MS, Math.max(COALESCE_MS, performance.now() - started)));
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
