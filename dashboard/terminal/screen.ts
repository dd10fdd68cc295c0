// All that touches xterm.js. It is a bundle of its own, so import only its types, and get it from load-screen.ts.
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import type { RemoteCommand } from "../../client/index.ts";
import type { TerminalSize } from "../../schemas/protocol/session.ts";
import { AdoptedStyle } from "./adopted-style.ts";

customElements.define("adopted-style", AdoptedStyle);

const SCROLLBACK_LINES = 5_000;

/** Each wait for xterm takes a timer's tick, so waiting after every small chunk would leave Ctrl-C seconds behind. */
const UNDRAWN_BYTES = 65_536;

const OSC = { hyperlink: 8, clipboard: 52 };

/** Leaves the alternate screen and mouse reporting, and resets the other modes. The text stays. */
const SOFT_RESET = "\x1b[?1047l\x1b[?1000l\x1b[!p";

/** Dark in both themes, since programs choose their colours for that. */
const THEME = { background: "#101113", foreground: "#e9e7e2", cursor: "#e9e7e2", selectionBackground: "#86abff55" };

export class Screen {
  readonly #terminal: Terminal;
  readonly #observer: ResizeObserver;
  #isDisposed = false;

  /** @param leave Takes the focus on Shift+Escape, since Tab and Escape go to the task. */
  constructor(box: HTMLElement, leave: () => void) {
    const terminal = new Terminal({
      fontFamily: getComputedStyle(box).fontFamily,
      fontSize: 13,
      lineHeight: 1.15,
      minimumContrastRatio: 3,
      scrollback: SCROLLBACK_LINES,
      theme: THEME,
    });
    // A task's output may only draw.
    for (const code of Object.values(OSC)) terminal.parser.registerOscHandler(code, () => true);
    terminal.attachCustomKeyEventHandler((event) => {
      if (!event.shiftKey || event.key !== "Escape") return true;
      event.preventDefault();
      leave();
      return false;
    });
    const fit = new FitAddon();
    terminal.loadAddon(fit);
    terminal.open(box);
    fit.fit();
    this.#observer = new ResizeObserver(() => fit.fit());
    this.#observer.observe(box);
    this.#terminal = terminal;
  }

  get size(): TerminalSize {
    return { columns: this.#terminal.cols, rows: this.#terminal.rows };
  }

  /** Joins the command to the screen and the keyboard, and gives its exit code. */
  async attach(command: RemoteCommand): Promise<number> {
    const terminal = this.#terminal;
    // A write fails only with the session, which the output then tells of.
    const send = (bytes: Uint8Array) => command.stdin.write(bytes).catch(() => {});
    const listeners = [
      terminal.onData((text) => send(new TextEncoder().encode(text))),
      terminal.onBinary((text) => send(Uint8Array.from(text, (byte) => byte.charCodeAt(0)))),
      terminal.onResize(() => command.resize(this.size)),
    ];
    // The box may have changed while the session opened.
    command.resize(this.size);
    terminal.focus();
    try {
      await Promise.all([this.#draw(command.stdout), this.#draw(command.stderr)]);
      return await command.exitCode();
    } finally {
      for (const listener of listeners) listener.dispose();
    }
  }

  /** Undoes the modes that the last command left on, and starts a fresh line. */
  prepare(): void {
    this.#terminal.write(SOFT_RESET + (this.#terminal.buffer.active.cursorX > 0 ? "\r\n" : ""));
  }

  dispose(): void {
    this.#isDisposed = true;
    this.#observer.disconnect();
    this.#terminal.dispose();
  }

  /** Takes output no faster than xterm does, so a flood waits in the task. */
  async #draw(output: AsyncIterable<Uint8Array>): Promise<void> {
    let undrawn = 0;
    for await (const bytes of output) {
      // A closed session still hands over what had arrived.
      if (this.#isDisposed) return;
      undrawn += bytes.length;
      const drawn = new Promise<void>((resolve) => this.#terminal.write(bytes, resolve));
      if (undrawn < UNDRAWN_BYTES) continue;
      await drawn;
      undrawn = 0;
    }
  }
}
