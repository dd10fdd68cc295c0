import { StringDecoder } from "node:string_decoder";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import type { OutputLine } from "./runtime.ts";

/** A date in milliseconds, as log lines carry it. */
export const logTime = (dateMs: number) => new Date(dateMs).toISOString().replace("Z", "000000Z");

/** Turns one stream's bytes, cut anywhere, into lines. A line that is too long comes in pieces. */
export class LineSplitter {
  readonly #decoder = new StringDecoder();
  #rest = "";
  #time = "";

  constructor(private readonly stream: OutputLine["stream"]) {}

  push(bytes: Buffer, time: string): OutputLine[] {
    this.#time = time;
    const parts = (this.#rest + this.#decoder.write(bytes)).split("\n");
    const unfinished = piecesOf(parts.pop() ?? "", { mayGoOn: true });
    this.#rest = unfinished.pop() ?? "";
    const finished = parts.flatMap((line) => piecesOf(line.endsWith("\r") ? line.slice(0, -1) : line));
    return this.#lines([...finished, ...unfinished]);
  }

  /** What has no line break yet. */
  flush(): OutputLine[] {
    const rest = this.#rest + this.#decoder.end();
    this.#rest = "";
    return rest ? this.#lines(piecesOf(rest)) : [];
  }

  #lines(texts: string[]): OutputLine[] {
    return texts.map((text) => ({ time: this.#time, stream: this.stream, text }));
  }
}

function piecesOf(line: string, { mayGoOn = false } = {}): string[] {
  const pieces: string[] = [];
  let rest = line;
  // One character more may be half of a line break.
  while (rest.length > LIMITS.logLineLength + Number(mayGoOn)) {
    const splitsPair = (rest.codePointAt(LIMITS.logLineLength - 1) ?? 0) > 0xffff;
    const length = LIMITS.logLineLength - Number(splitsPair);
    pieces.push(rest.slice(0, length));
    rest = rest.slice(length);
  }
  return [...pieces, rest];
}

/** The end of some output. It is read twice, first to count it, so that no tail is too long to hold. */
export async function* lastLines(
  count: number,
  rehearsal: AsyncIterable<OutputLine[]>,
  output: AsyncIterable<OutputLine[]>,
): AsyncGenerator<OutputLine[]> {
  let toSkip = -count;
  for await (const lines of rehearsal) toSkip += lines.length;
  for await (const lines of output) {
    if (lines.length > toSkip) yield lines.slice(Math.max(0, toSkip));
    toSkip -= lines.length;
  }
}
