import { type Line, paint, render } from "./line.ts";

export interface Output {
  isTTY?: boolean;
  rows?: number;
  write(text: string): unknown;
}

export const isTerminal = (output: Output) => output.isTTY === true && process.env.TERM !== "dumb";

export function renderFor(output: Output, lines: Line[], keepTabs = false): string {
  const colour = isTerminal(output) && !process.env.NO_COLOR;
  return lines.map((line) => `${render(line, colour, keepTabs)}\n`).join("");
}

/** A command's result, on stdout. */
export function print(lines: Line[]): void {
  process.stdout.write(renderFor(process.stdout, lines));
}

/** Someone's own text, whose tabs are kept. Resolves once stdout has taken it, so a slow reader slows its source. */
export async function printText(lines: Line[]): Promise<void> {
  if (lines.length > 0)
    await new Promise((taken) => process.stdout.write(renderFor(process.stdout, lines, true), taken));
}

/** Aborts when a write finds that stdout's reader, such as `head`, has gone. */
export function whenReaderGoes(): AbortSignal {
  const gone = new AbortController();
  process.stdout.once("error", () => gone.abort());
  return gone.signal;
}

/** A remark for whoever is watching, on stderr, which keeps stdout fit for pipes. */
export function note(...lines: Line[]): void {
  process.stderr.write(renderFor(process.stderr, lines));
}

export const warning = (text: string): Line => [paint("busy", "warning: "), text];

/** What JSON.stringify leaves raw, `render` spells as \uXXXX, so the result still parses to the same value. */
export const jsonLines = (value: unknown): Line[] => JSON.stringify(value, null, 2).split("\n");

export function printJson(value: unknown): void {
  print(jsonLines(value));
}
