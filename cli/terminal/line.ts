import { printable } from "../../schemas/primitives/printable.ts";

const TONES = { good: 32, busy: 33, bad: 31, command: 36, strong: 1, faint: 2 } as const;
export type Tone = keyof typeof TONES;

/** Colour travels beside the text, never in it, so that all text can be escaped. */
export type Span = string | { text: string; tone: Tone };
export type Line = Span | Line[];

export const paint = (tone: Tone, text: string): Span => ({ text, tone });

/** The only way from text to a terminal: whatever a user, node or server wrote comes out harmless. */
export function render(line: Line, colour = false, keepTabs = false): string {
  if (Array.isArray(line)) return line.map((part) => render(part, colour, keepTabs)).join("");
  if (typeof line === "string") return keepTabs ? line.split("\t").map(printable).join("\t") : printable(line);
  return colour ? `\x1b[${TONES[line.tone]}m${printable(line.text)}\x1b[0m` : printable(line.text);
}
