import { type Line, paint, render } from "./line.ts";

export interface Output {
  isTTY?: boolean;
  rows?: number;
  write(text: string): unknown;
}

export const isTerminal = (output: Output) => output.isTTY === true && process.env.TERM !== "dumb";

export function renderFor(output: Output, lines: Line[]): string {
  const colour = isTerminal(output) && !process.env.NO_COLOR;
  return lines.map((line) => `${render(line, colour)}\n`).join("");
}

/** A command's result, on stdout. */
export function print(lines: Line[]): void {
  process.stdout.write(renderFor(process.stdout, lines));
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
