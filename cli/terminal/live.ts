import { type Line, render } from "./line.ts";
import { isTerminal, type Output, renderFor } from "./output.ts";

const WRAP_OFF = "\x1b[?7l";
const WRAP_ON = "\x1b[?7h";
const ERASE_BELOW = "\x1b[J";
const up = (rows: number) => (rows > 0 ? `\x1b[${rows}F` : "");

/** A column that grows moves its neighbours, which doesn't make their lines news. */
const gist = (line: Line) => render(line).replace(/ +/g, " ");

/** A block of lines that keeps changing: redrawn in place on a terminal, and elsewhere a log of the lines that are new. */
export class LiveView {
  readonly #output: Output;
  #shown: Line[] = [];

  constructor(output: Output) {
    this.#output = output;
  }

  show(lines: Line[]): void {
    if (isTerminal(this.#output)) this.#redraw(lines);
    else this.#append(lines);
  }

  #redraw(lines: Line[]): void {
    // The cursor can't go back over a line that wrapped or scrolled away, so neither may happen.
    const visible = lines.slice(0, (this.#output.rows || Infinity) - 1);
    this.#output.write(up(this.#shown.length) + ERASE_BELOW + WRAP_OFF + renderFor(this.#output, visible) + WRAP_ON);
    this.#shown = visible;
  }

  #append(lines: Line[]): void {
    const known = new Set(this.#shown.map(gist));
    const news = lines.filter((line) => !known.has(gist(line)));
    if (news.length > 0) this.#output.write(renderFor(this.#output, news));
    this.#shown = lines;
  }
}
