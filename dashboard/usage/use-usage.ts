import { useEffect, useState } from "preact/hooks";
import { ApiError, type Stats } from "../../client/index.ts";
import { pause } from "../live/pause.ts";
import { whileVisible } from "../live/while-visible.ts";
import { useSession } from "../session/session.ts";
import { messageOf } from "../text/words.ts";
import { type History, NO_HISTORY, withSample } from "./history.ts";
import { byService, byTask } from "./readings.ts";

/** A ticket that couldn't be used holds one of a cluster's few places for 30 seconds. */
const RETRY_MS = { first: 2_000, most: 60_000 };

export type UsageSubject = { service: string; node?: never } | { node: string; memoryBytes: number; service?: never };

export interface Measured extends Pick<Stats, "missing"> {
  history: History;
  /** False while the last sample may be out of date. */
  isCurrent: boolean;
  /** A refusal would only be repeated, so it isn't retried. */
  trouble?: { why: string; isRefusal: boolean };
}

function troubleOf(error: unknown): NonNullable<Measured["trouble"]> {
  const isRefusal = error instanceof ApiError && error.status < 500 && error.status !== 429;
  const hint = isRefusal && error.status === 404 ? ". The control plane may be too old for stats" : "";
  return { why: messageOf(error) + hint, isRefusal };
}

/** Has the nodes measure while the tab is in view. */
export function useUsage(subject: UsageSubject): Measured & { retry(): void } {
  const { client } = useSession();
  const { service, node } = subject;
  const memoryBytes = "memoryBytes" in subject ? subject.memoryBytes : 0;
  const [measured, setMeasured] = useState<Measured>({ history: NO_HISTORY, missing: [], isCurrent: false });
  const [attempt, setAttempt] = useState(0);

  useEffect(() => {
    async function watch(signal: AbortSignal) {
      for (let retryMs = RETRY_MS.first; !signal.aborted; retryMs = Math.min(2 * retryMs, RETRY_MS.most)) {
        let followsGap = true;
        try {
          for await (const { rows, missing } of client.sessions.stats({ service, node }, signal)) {
            if (signal.aborted) return;
            const readings = node ? byService(rows, memoryBytes) : byTask(rows);
            const sample = { at: Date.now(), readings, followsGap };
            setMeasured(({ history }) => ({ history: withSample(history, sample), missing, isCurrent: true }));
            // A session that breaks after its first sample hasn't shown that it works.
            if (!followsGap) retryMs = RETRY_MS.first;
            followsGap = false;
          }
        } catch (error) {
          if (signal.aborted) return;
          const trouble = troubleOf(error);
          setMeasured(({ history }) => ({ history, missing: [], isCurrent: false, trouble }));
          if (trouble.isRefusal) return;
        }
        await pause(retryMs);
      }
    }
    return whileVisible(watch, () => setMeasured((old) => ({ ...old, isCurrent: false })));
  }, [client, service, node, memoryBytes, attempt]);

  function retry() {
    setMeasured(({ history }) => ({ history, missing: [], isCurrent: false }));
    setAttempt(attempt + 1);
  }
  return { ...measured, retry };
}
