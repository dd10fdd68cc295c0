import { spawnSync } from "node:child_process";
import type { TerminalSize } from "../../schemas/protocol/session.ts";

const ALTERNATE_SCREEN = { on: "\x1b[?1049h", off: "\x1b[?1049l" };

/** What a full-screen program may have turned on, and had no chance to turn off. */
const PLAIN_MODES = [
  "\x1b[?25h", // A visible cursor.
  "\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l", // No reports of the mouse or the focus.
  "\x1b[?2004l", // No brackets around a paste.
  "\x1b[?1l\x1b>\x1b[>4m", // Ordinary cursor keys, keypad and modifiers.
  "\x1b[0m\r\n",
].join("");

const screen = () => [process.stdout, process.stderr].find(({ isTTY }) => isTTY);

export const terminalSize = (): TerminalSize => ({ columns: screen()?.columns || 80, rows: screen()?.rows || 24 });

/** This terminal, while its keys and its size are a remote one's. Node itself restores its modes at any exit that it sees. */
export class LentTerminal {
  #isAlternate = false;
  readonly #resized = () => this.onResize(terminalSize());

  constructor(
    private readonly takesKeys: boolean,
    private readonly onResize: (size: TerminalSize) => void,
  ) {
    screen()?.on("resize", this.#resized);
    if (!takesKeys) return;
    // A terminal that has hung up refuses to be restored.
    process.stdin.setRawMode(true).on("error", () => {});
    // Node's raw mode still turns each line feed into a new line, which breaks programs that move the cursor with it.
    spawnSync("stty", ["-opost"], { stdio: ["inherit", "ignore", "ignore"] });
  }

  /** Leaving the alternate screen moves the cursor, so it is done only where that is known to be on. */
  async *watch(output: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const bytes of output) {
      const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
      const [on, off] = [text.lastIndexOf(ALTERNATE_SCREEN.on), text.lastIndexOf(ALTERNATE_SCREEN.off)];
      if (on !== off) this.#isAlternate = on > off;
      yield bytes;
    }
  }

  restore({ wasCutOff }: { wasCutOff: boolean }): void {
    screen()?.off("resize", this.#resized);
    if (this.takesKeys) process.stdin.setRawMode(false);
    if (wasCutOff && process.stdout.isTTY)
      process.stdout.write((this.#isAlternate ? ALTERNATE_SCREEN.off : "") + PLAIN_MODES);
  }
}
