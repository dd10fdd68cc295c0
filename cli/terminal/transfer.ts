import { formatBytes } from "../../schemas/primitives/bytes.ts";
import { LiveView } from "./live.ts";
import { isTerminal, note } from "./output.ts";

const REDRAW_MS = 200;
/** Where the line can't be redrawn, as in a CI log. */
const LOG_MS = 5_000;

/** One line on stderr that counts bytes as they pass. */
export class TransferLine {
  /** If it is known. */
  totalBytes = 0;
  bytes = 0;
  readonly #view = new LiveView(process.stderr);
  readonly #began = performance.now();
  #shownAt = this.#began;

  constructor(
    private readonly doing: string,
    private readonly quiet = false,
  ) {}

  async *count<Chunk extends Uint8Array>(chunks: AsyncIterable<Chunk>): AsyncGenerator<Chunk> {
    for await (const chunk of chunks) {
      this.bytes += chunk.length;
      const now = performance.now();
      if (now - this.#shownAt > (isTerminal(process.stderr) ? REDRAW_MS : LOG_MS)) {
        const total = this.totalBytes > 0 ? ` of ${formatBytes(this.totalBytes)}` : "";
        const rate = formatBytes((1_000 * this.bytes) / (now - this.#began));
        this.show(`${this.doing}: ${formatBytes(this.bytes)}${total}, ${rate}/s`);
      }
      yield chunk;
    }
  }

  /** A line that stays, above the count. */
  announce(text: string): void {
    if (this.quiet) return;
    this.#view.show([]);
    note(text);
  }

  /** In place of the count. */
  show(text: string): void {
    this.#shownAt = performance.now();
    if (!this.quiet) this.#view.show([text]);
  }
}
