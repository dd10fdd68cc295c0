import type { Stats, TaskStats } from "../../client/index.ts";
import { formatBytes } from "../../schemas/primitives/bytes.ts";
import { connectForSessions } from "../sessions/connect.ts";
import { listenForStop } from "../system/stop-signals.ts";
import { isTerminal, note, print, warning, whenReaderGoes } from "../terminal/output.ts";
import { type Columns, table } from "../terminal/table.ts";
import { NONE } from "../views/cells.ts";
import { printReport, type Report, redrawing } from "../views/report.ts";
import { readCommand } from "./command.ts";

const percent = (value: number) => `${value.toFixed(1)}%`;

const COLUMNS: Columns<TaskStats> = {
  ID: (row) => row.task,
  NAME: (row) => `${row.service}.${row.slot}`,
  NODE: (row) => row.node,
  CPU: (row) => percent(row.cpuPercent),
  "MEMORY / LIMIT": (row) => `${formatBytes(row.memoryBytes)} / ${formatBytes(row.memoryLimitBytes)}`,
  MEMORY: (row) => percent((100 * row.memoryBytes) / row.memoryLimitBytes),
  "RECEIVED / SENT": ({ receivedBytes, sentBytes }) =>
    receivedBytes === null || sentBytes === null ? NONE : `${formatBytes(receivedBytes)} / ${formatBytes(sentBytes)}`,
};

const reportOf = ({ rows, missing }: Stats): Report => ({
  value: rows,
  lines: table(COLUMNS, rows),
  warnings: missing.map(({ node, reason }) => warning(`tasks on ${node} are missing: ${reason}`)),
});

function printSample({ value, lines, warnings }: Report, json: boolean | undefined): void {
  print(json ? [JSON.stringify(value)] : [...lines, ""]);
  note(...warnings);
}

export const statsCommand = () =>
  readCommand("stats", "Show tasks' use of CPU, memory and network, live", [
    "muster stats web",
    "muster stats --node host-2 --no-stream --json",
  ])
    .argument("[service]", "only this service's tasks")
    .option("--node <node>", "only those on this node")
    .option("--no-stream", "print them once")
    .action(async (service, { node, stream, json }, self) => {
      const { sessions } = await connectForSessions(self);
      const signal = AbortSignal.any([whenReaderGoes(), listenForStop().signal]);
      const screen = redrawing();
      try {
        for await (const stats of sessions.stats({ service, node }, signal)) {
          const report = reportOf(stats);
          if (!stream) return printReport(report, { json });
          // Each sample is printed, changed or not, so that a script can tell an idle task from a lost session.
          if (isTerminal(process.stdout) && !json) screen.show(report);
          else printSample(report, json);
        }
      } catch (error) {
        if (!signal.aborted) throw error;
      }
    });
