/** The bytes in pieces that end at these places, which wrap around. */
export function cut(bytes: Buffer, places: number[]): Buffer[] {
  const ends = [...places.map((place) => place % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  return ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end));
}

/** One piece of a container's output as an engine sends it: 1 is standard output, and 2 standard error. */
export function frame(kind: number, content: Buffer | string): Buffer {
  const [header, bytes] = [Buffer.of(kind, 0, 0, 0, 0, 0, 0, 0), Buffer.from(content)];
  header.writeUInt32BE(bytes.length, 4);
  return Buffer.concat([header, bytes]);
}
