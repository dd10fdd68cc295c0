import { sha256 } from "@noble/hashes/sha2.js";

/** JSON with sorted keys, so that equal values give equal text. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_key, part: unknown) =>
    part && typeof part === "object" && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part,
  );
}

/** Keys nearly always come in the same order, and sorting them is most of the work. */
export const same = (a: unknown, b: unknown) =>
  a === b || JSON.stringify(a) === JSON.stringify(b) || canonical(a) === canonical(b);

const encoder = new TextEncoder();

const HEX = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));

/** Many are kept, so they are joined: V8 would keep a sum of strings as its parts. */
export const hash = (text: string, bytes = 12) =>
  Array.from(sha256(encoder.encode(text)).subarray(0, bytes), (byte) => HEX[byte]).join("");
