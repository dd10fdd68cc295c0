import { createHash } from "node:crypto";
import { pipeline } from "node:stream";
import { createGzip } from "node:zlib";
import type { MusterClient } from "../../client/index.ts";
import { type MissingLayer, PIECES_PER_LAYER } from "../../schemas/api/image.ts";
import { formatBytes } from "../../schemas/primitives/bytes.ts";
import { LIMITS } from "../../schemas/primitives/limits.ts";

type Bytes = AsyncIterable<Buffer> | Iterable<Buffer>;

/** The default level would be slower than most links. The same input gives the same pieces, which lets a push resume. */
const GZIP = { level: 3, chunkSize: 262_144 };

/** Of gzip and zstd. An engine on containerd's store saves layers as it got them, and engines tell them apart by these. */
const COMPRESSED = /^(?:1f8b08|28b52ffd)/;

export const digestOf = (bytes: Uint8Array) => `sha256:${createHash("sha256").update(bytes).digest("hex")}`;

export async function* compressed(layer: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const chunks = layer[Symbol.asyncIterator]();
  const { value: first = Buffer.alloc(0) } = await chunks.next();
  async function* whole() {
    yield first;
    yield* { [Symbol.asyncIterator]: () => chunks };
  }
  yield* COMPRESSED.test(first.toString("hex", 0, 4)) ? whole() : pipeline(whole(), createGzip(GZIP), () => {});
}

/** Two buffers take turns, so a piece stays whole only until the next but one is asked for. */
async function* piecesOf(bytes: Bytes): AsyncGenerator<Buffer<ArrayBuffer>> {
  let [piece, other] = [Buffer.allocUnsafe(LIMITS.pieceBytes), Buffer.allocUnsafe(LIMITS.pieceBytes)];
  let length = 0;
  for await (const chunk of bytes) {
    for (let taken = 0; taken < chunk.length; ) {
      const copied = chunk.copy(piece, length, taken);
      [taken, length] = [taken + copied, length + copied];
      if (length < piece.length) continue;
      yield piece;
      [piece, other, length] = [other, piece, 0];
    }
  }
  if (length > 0) yield piece.subarray(0, length);
}

/** Sends the pieces that the store lacks, one while the next is made. Gives the number of bytes that it sent. */
export async function uploadLayer(
  { images }: MusterClient,
  { content, pieces: stored }: MissingLayer,
  bytes: Bytes,
  signal: AbortSignal,
): Promise<number> {
  const [whole, known] = [createHash("sha256"), new Set(stored)];
  const pieces: string[] = [];
  let [sending, sentBytes] = [Promise.resolve(), 0];
  for await (const piece of piecesOf(bytes)) {
    const digest = digestOf(piece);
    whole.update(piece);
    if (pieces.push(digest) > PIECES_PER_LAYER)
      throw new Error(`a layer may be at most ${formatBytes(LIMITS.layerBytes)}, compressed, and ${content} is more`);
    await sending;
    signal.throwIfAborted();
    if (known.has(digest)) continue;
    known.add(digest);
    sentBytes += piece.length;
    sending = images.putPiece(content, digest, piece, signal);
    // It is awaited with the next piece.
    sending.catch(() => {});
  }
  await sending;
  await images.completeLayer(content, { digest: `sha256:${whole.digest("hex")}`, pieces });
  return sentBytes;
}
