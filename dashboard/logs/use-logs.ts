import { useEffect, useState } from "preact/hooks";
import type { LogPage, LogsOpen } from "../../schemas/protocol/logs.ts";
import { pause } from "../live/pause.ts";
import { whileVisible } from "../live/while-visible.ts";
import { useSession } from "../session/session.ts";
import { messageOf } from "../text/words.ts";
import { EMPTY, type Scrollback, withLines } from "./scrollback.ts";

const COALESCE_MS = 250;
const RETRY_MS = 4_000;

export interface LogSubject {
  of: "service" | "stack";
  name: string;
}

export interface Reading extends Scrollback, Pick<LogPage, "caughtUp" | "missing"> {
  trouble?: string;
}

const UNREAD: Reading = { ...EMPTY, caughtUp: false, missing: [] };

/**
 * Reads anew for each new `asked`. A cluster has few readers to give, so a hidden tab gives its own back.
 * A reading that was cut short starts again from the tail, which can neither repeat a line nor hide a gap.
 */
export function useLogs({ of, name }: LogSubject, asked: LogsOpen): Reading {
  const { client } = useSession();
  const [reading, setReading] = useState(UNREAD);

  useEffect(() => {
    let isOver = false;

    async function read(signal: AbortSignal) {
      let scrollback = EMPTY;
      const pages = of === "stack" ? client.stackLogs(name, asked, signal) : client.logs(name, asked, signal);
      for await (const { lines, caughtUp, missing } of pages) {
        if (signal.aborted) return;
        const started = performance.now();
        scrollback = withLines(scrollback, lines);
        setReading({ ...scrollback, caughtUp, missing });
        if (!caughtUp || !asked.follow) continue;
        // Nodes send only as fast as this reads. Resting for as long as it drew leaves a flood half of the page's time.
        await pause(0);
        await pause(Math.max(COALESCE_MS, performance.now() - started));
      }
    }

    setReading(UNREAD);
    return whileVisible(async (signal) => {
      while (!isOver && !signal.aborted) {
        await read(signal).catch((error) => {
          if (!signal.aborted) setReading((old) => ({ ...old, trouble: messageOf(error) }));
        });
        if (signal.aborted) return;
        if (asked.follow) await pause(RETRY_MS);
        else isOver = true;
      }
    });
  }, [client, of, name, asked]);

  return reading;
}
