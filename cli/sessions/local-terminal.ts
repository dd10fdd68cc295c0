import type { TerminalSize } from "../../schemas/protocol/session.ts";

/** What a full-screen program may have turned on, and had no chance to turn off. */
const PLAIN_SCREEN = [
  "\x1b[?1047l", // The main screen.
  "\x1b[?25h", // A visible cursor.
  "\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l", // No reports of the mouse.
  "\x1b[?2004l", // No brackets around a paste.
  "\x1b[?1l\x1b>", // Ordinary cursor keys and keypad.
  "\x1b[0m\r\n",
].join("");

const screen = () => [process.stdout, process.stderr].find(({ isTTY }) => isTTY);

export const terminalSize = (): TerminalSize => ({ columns: screen()?.columns || 80, rows: screen()?.rows || 24 });

/**
 * Hands the keys and the size of this terminal to a remote one, until the function that it returns is called.
 * Node itself restores the terminal's modes at any exit that it sees.
 */
export function lendTerminal(takesKeys: boolean, onResize: (size: TerminalSize) => void) {
  const resized = () => onResize(terminalSize());
  screen()?.on("resize", resized);
  // A terminal that has hung up refuses to be restored.
  if (takesKeys) process.stdin.setRawMode(true).on("error", () => {});
  return ({ wasCutOff }: { wasCutOff: boolean }) => {
    screen()?.off("resize", resized);
    if (takesKeys) process.stdin.setRawMode(false);
    if (wasCutOff && process.stdout.isTTY) process.stdout.write(PLAIN_SCREEN);
  };
}
