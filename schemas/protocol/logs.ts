// Logs pass through the control plane's memory, a bounded batch at a time, and are never stored there.
import * as z from "zod";
import { LIMITS } from "../primitives/limits.ts";
import { Id, LongName, Name, Timestamp } from "../primitives/text.ts";

const Selection = {
  tail: z.int().min(0).max(LIMITS.logTail).optional().describe("Only this many of each task's last lines"),
  since: Timestamp.optional(),
  follow: z.boolean().optional(),
  previous: z.boolean().optional().describe("Read each slot's last failed container, which is kept for a day"),
};

export const LogsOpen = z.strictObject(Selection).meta({ id: "LogsOpen" });
export type LogsOpen = z.infer<typeof LogsOpen>;

export const LogsOpened = z.object({ id: Id }).meta({ id: "LogsOpened" });

/** What an agent is asked, through sync, for as long as someone is reading. */
export const LogRequest = z.object({ id: Id, service: Name, ...Selection });
export type LogRequest = z.infer<typeof LogRequest>;

const Line = z.object({
  time: z.string().max(40).describe("UTC with nine decimals, so that it sorts as text"),
  slot: LongName,
  stream: z.enum(["stdout", "stderr"]),
  text: z.string().max(LIMITS.logLineLength).describe("Without its line break. A longer line comes in pieces"),
});

export const LogBatch = z
  .object({
    sequence: z.int().min(1).describe("Rises with each batch, and stays the same when one is sent again"),
    lines: z
      .array(Line)
      .max(LIMITS.logBatchLines)
      .refine(
        (lines) => lines.reduce((sum, { text }) => sum + text.length, 0) <= LIMITS.logBatchLength,
        `must hold at most ${LIMITS.logBatchLength} characters of text`,
      ),
    caughtUp: z.boolean().optional().describe("All that was written before the request has now been sent"),
    error: z.string().max(LIMITS.reasonLength).optional().describe("Why some of the node's logs can't be read"),
  })
  .meta({ id: "LogBatch" });
export type LogBatch = z.infer<typeof LogBatch>;

export const LogReceipt = z
  .object({
    status: z.enum(["accepted", "full", "closed"]).describe("full: the reader is behind; send it again in a while"),
  })
  .meta({ id: "LogReceipt" });
export type LogReceipt = z.infer<typeof LogReceipt>;

export const LogLine = Line.extend({ service: Name, node: Name }).meta({ id: "LogLine" });
export type LogLine = z.infer<typeof LogLine>;

export const LogPage = z
  .object({
    lines: z.array(LogLine).describe("Each task's are in order; sort by time to merge them"),
    cursor: z.int().describe("Pass it with the next read, which frees these lines"),
    caughtUp: z
      .boolean()
      .describe("Every node has sent its past lines, or is missing. Without follow, this is the end"),
    missing: z.array(z.object({ node: Name, reason: z.string() })).describe("Nodes whose lines aren't all here"),
  })
  .meta({ id: "LogPage" });
export type LogPage = z.infer<typeof LogPage>;
