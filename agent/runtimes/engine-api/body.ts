// Reads the engine's answers, in bounded memory.
type Chunks = AsyncIterable<Buffer>;

/** Enough to list a full node whose every container has long labels. */
export const MAX_BODY_BYTES = 32 * 2 ** 20;
export const MAX_LINE_BYTES = 2 * 2 ** 20;

const NEWLINE = 0x0a;

export async function readText(chunks: Chunks): Promise<string> {
  const parts: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of chunks) {
    bytes += chunk.length;
    if (bytes > MAX_BODY_BYTES) throw new Error("its answer is too long");
    parts.push(chunk);
  }
  return Buffer.concat(parts).toString();
}

/** Yields the lines that aren't blank. Chunks may end anywhere, even inside a character. */
export async function* readLines(chunks: Chunks): AsyncGenerator<string> {
  let rest = Buffer.alloc(0);
  for await (const chunk of chunks) {
    rest = Buffer.concat([rest, chunk]);
    for (let end = rest.indexOf(NEWLINE); end >= 0; end = rest.indexOf(NEWLINE)) {
      const line = rest.toString("utf8", 0, end).trim();
      rest = rest.subarray(end + 1);
      if (line) yield line;
    }
    if (rest.length > MAX_LINE_BYTES) throw new Error("its answer is too long");
  }
  const last = rest.toString().trim();
  if (last) yield last;
}
