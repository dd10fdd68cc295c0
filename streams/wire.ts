// What every party to a session must agree on.

/** The WebSocket subprotocol. A client offers its ticket as a second one, since a browser can set no header. */
export const SUBPROTOCOL = "muster.session.1";
export const TICKET_PREFIX = "ticket.";

/** The relay pings both sides this often. Either end gives the other up after three times as long. */
export const PING_INTERVAL_MS = 10_000;
export const SILENCE_MS = 3 * PING_INTERVAL_MS;

/** The relay knows these by their text, and so parses nothing that passes between two sides. */
export const PONG = JSON.stringify({ type: "pong" });
export const CLOSE = JSON.stringify({ type: "close" });

/** The streams of a command. A copy has only the first. */
export const MAIN_STREAM = 1;
export const ERROR_STREAM = 2;

/** A binary message is a byte for its kind, four for its stream's id, and a payload. */
export const FRAME = { data: 0, end: 1, credit: 2, reset: 3 } as const;
const HEADER_BYTES = 5;

export interface Frame {
  kind: number;
  stream: number;
  payload: Uint8Array;
}

/** @param pieces The payload is these, joined. */
export function encodeFrame(kind: number, stream: number, pieces: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(pieces.reduce((sum, { length }) => sum + length, HEADER_BYTES));
  bytes[0] = kind;
  new DataView(bytes.buffer).setUint32(1, stream);
  let offset = HEADER_BYTES;
  for (const piece of pieces) {
    bytes.set(piece, offset);
    offset += piece.length;
  }
  return bytes;
}

export function decodeFrame(bytes: Uint8Array): Frame {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  return { kind: view.getUint8(0), stream: view.getUint32(1), payload: bytes.subarray(HEADER_BYTES) };
}

export function encodeCredit(credit: number): Uint8Array {
  const bytes = new Uint8Array(4);
  new DataView(bytes.buffer).setUint32(0, credit);
  return bytes;
}

export const decodeCredit = (payload: Uint8Array) =>
  new DataView(payload.buffer, payload.byteOffset, payload.length).getUint32(0);
