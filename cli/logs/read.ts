import { ApiError } from "../../client/index.ts";
import { Bookmark } from "../../schemas/protocol/log-bookmark.ts";
import type { LogLine, LogPage, LogsOpen } from "../../schemas/protocol/logs.ts";
import { controlPlaneNow } from "../connection/clock.ts";
import { backOff, mayPass } from "../connection/watch.ts";
import { MixedMarks } from "./marks.ts";
import { Merger } from "./merger.ts";

/** A service or a stack. */
export interface LogSubject {
  open(asked: LogsOpen, signal: AbortSignal): AsyncIterable<LogPage>;
  isProcess(service: string): boolean;
}

export interface LogReader {
  /** Nothing more is fetched until it resolves. */
  show(lines: LogLine[]): Promise<void>;
  warn(message: string): void;
  signal: AbortSignal;
}

/** Shows lines in order of time, each once. With `follow` it goes on, through outages, until aborted. */
export async function readLogs(
  { open, isProcess }: LogSubject,
  asked: LogsOpen,
  { show, warn, signal }: LogReader,
): Promise<void> {
  const marks = new MixedMarks(isProcess, asked.tail === undefined);
  const bookmark = new Bookmark(asked, marks, controlPlaneNow());
  const merger = new Merger();
  let named = new Set<string>();
  let everAnswered = false;
  let failures = 0;

  try {
    while (!signal.aborted) {
      let answered = false;
      try {
        for await (const page of open(bookmark.open(), signal)) {
          answered = everAnswered = true;
          failures = 0;
          await show(merger.add(bookmark.news(page, controlPlaneNow())));
          if (page.caughtUp) await show(merger.flush());
          for (const { node, reason } of page.missing) {
            if (!named.has(node)) warn(`lines from ${node} are missing: ${reason}`);
          }
          named = new Set(page.missing.map(({ node }) => node));
        }
        return;
      } catch (error) {
        if (signal.aborted) return;
        // The control plane forgets a reader when it restarts, when a pager has kept it waiting, or when only
        // the reader can find its place after an agent's restart.
        if (answered && error instanceof ApiError && error.code === "not_found") continue;
        if (!asked.follow || !everAnswered || !mayPass(error)) throw error;
        if (failures === 0) warn(`${error.message}; trying again`);
        await backOff(failures++, signal);
      }
    }
  } finally {
    await show(merger.flush());
  }
}
