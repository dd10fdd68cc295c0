import type { Stats, TaskStats } from "../../client/index.ts";
import { formatBytes } from "../../schemas/primitives/bytes.ts";
import { connectForSessions } from "../sessions/connect.ts";
import { listenForStop } from "../system/stop-signals.ts";
import { warning, whenReaderGoes } from "../terminal/output.ts";
import { type Columns, table } from "../terminal/table.ts";
import { NONE } from "../views/cells.ts";
import { printReport, type Report, screenFor } from "../views/report.ts";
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
      const screen = screenFor({ json });
      try {
        for await (const stats of sessions.stats({ service, node }, signal)) {
          if (!stream) return printReport(reportOf(stats), { json });
          screen.show(reportOf(stats));
        }
      } catch (error) {
        if (!signal.aborted) throw error;
      }
    });
