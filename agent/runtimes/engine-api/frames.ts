// The engine's two ways of sending a program's output. Chunks may end anywhere.
import { MAX_LINE_BYTES } from "./body.ts";

export interface Frame {
  stream: "stdout" | "stderr";
  bytes: Buffer;
}

const HEADER_BYTES = 8;
const STDERR = 2;
const ENGINE_ERROR = 3;

/** A timestamp, a space, and the most that Docker stores as one entry. */
const TTY_ENTRY_BYTES = 30 + 1 + 16_384;

/** Without a TTY, each frame has a header with its stream and its length. */
export async function* readFrames(chunks: AsyncIterable<Buffer>): AsyncGenerator<Frame[]> {
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of chunks) {
    rest = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    const frames: Frame[] = [];
    while (rest.length >= HEADER_BYTES) {
      const [kind, length] = [rest.readUInt8(0), rest.readUInt32BE(4)];
      if (kind > ENGINE_ERROR || length > MAX_LINE_BYTES) throw new Error("the engine's output is malformed");
      if (rest.length < HEADER_BYTES + length) break;
      const bytes = rest.subarray(HEADER_BYTES, HEADER_BYTES + length);
      if (kind === ENGINE_ERROR) {
        yield frames;
        throw new Error(bytes.toString().trim());
      }
      frames.push({ stream: kind === STDERR ? "stderr" : "stdout", bytes });
      rest = rest.subarray(HEADER_BYTES + length);
    }
    yield frames;
  }
}

/** With a TTY, Docker sends bare entries. Each ends with a line break, or at its greatest length. */
export async function* readTtyEntries(chunks: AsyncIterable<Buffer>): AsyncGenerator<Frame[]> {
  let rest = Buffer.alloc(0);
  for await (const chunk of chunks) {
    rest = Buffer.concat([rest, chunk]);
    const frames: Frame[] = [];
    for (;;) {
      const length = rest.subarray(0, TTY_ENTRY_BYTES).indexOf("\n") + 1 || TTY_ENTRY_BYTES;
      if (length > rest.length) break;
      frames.push({ stream: "stdout", bytes: rest.subarray(0, length) });
      rest = rest.subarray(length);
    }
    yield frames;
  }
  if (rest.length > 0) yield [{ stream: "stdout", bytes: rest }];
}
