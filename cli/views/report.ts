// Prints what a command has read, once or after every change.
import { setTimeout as sleep } from "node:timers/promises";
import type { MusterClient } from "../../client/index.ts";
import { watch } from "../connection/watch.ts";
import { type Line, paint, render } from "../terminal/line.ts";
import { LiveView } from "../terminal/live.ts";
import { isTerminal, note, print, printJson, warning, whenReaderGoes } from "../terminal/output.ts";

/** A busy cluster changes far more often than anyone can read. */
const REFRESH_MS = 250;

export interface Report {
  /** What --json prints. */
  value: unknown;
  lines: Line[];
  warnings: Line[];
}

export interface ReportFlags {
  json?: boolean | undefined;
  watch?: boolean | undefined;
}

interface Screen {
  show(report: Report): void;
  lose(message: Line): void;
}

export async function showReport(client: MusterClient, read: () => Promise<Report>, flags: ReportFlags): Promise<void> {
  if (!flags.watch) return printReport(await read(), flags);
  const screen = isTerminal(process.stdout) && !flags.json ? redrawing() : appending(flags);
  await watch(client, {
    signal: whenReaderGoes(),
    onOutage: (error) => screen.lose(warning(`lost the control plane, so this may be out of date: ${error.message}`)),
    async look() {
      screen.show(await read());
      await sleep(REFRESH_MS);
    },
  });
}

export function printReport({ value, lines, warnings }: Report, { json }: ReportFlags): void {
  if (json) printJson(value);
  else print(lines);
  note(...warnings);
}

export function redrawing(): Screen {
  const view = new LiveView(process.stdout);
  let shown: Line[] = [];
  function draw(above: Line[], lines: Line[]) {
    const room = Math.max(1, (process.stdout.rows || Infinity) - above.length - 2);
    const more = lines.length > room ? [paint("faint", `and ${lines.length - room} more`)] : [];
    view.show([...above, ...lines.slice(0, room), ...more]);
  }
  return {
    show({ lines, warnings }) {
      shown = lines;
      draw(warnings, lines);
    },
    // A green "running" that nobody can vouch for would be a lie.
    lose: (message) =>
      draw(
        [message],
        shown.map((line) => paint("faint", render(line))),
      ),
  };
}

/** Prints the whole report again when it differs, since a row that has gone is news too. */
function appending({ json }: ReportFlags): Screen {
  let last: string | undefined;
  let lost = false;
  return {
    show({ value, lines, warnings }) {
      const output = json ? [JSON.stringify(value)] : [...lines, ""];
      const text = render([output, warnings]);
      if (lost) note("The control plane is back.");
      if (lost || text !== last) {
        print(output);
        note(...warnings);
      }
      last = text;
      lost = false;
    },
    lose(message) {
      lost = true;
      note(message);
    },
  };
}
