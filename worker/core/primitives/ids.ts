import { hash } from "./hash.ts";

/** Mixes 32 bits, and gives no two numbers the same result. The constants are MurmurHash3's. */
function scramble(bits: number): number {
  const once = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

const hex = (bits: number) => (bits >>> 0).toString(16).padStart(8, "0");

/** Turns a cluster's serial numbers into ids. With a real hash for each, ids were an eighth of placing a replica. */
export class Ids {
  readonly #keys: [number, number];

  constructor(clusterId: string) {
    const keyOf = (label: string) => Number.parseInt(hash(`${clusterId} ${label}`, 4), 16);
    this.#keys = [keyOf("first"), keyOf("second")];
  }

  /** Sixteen hex digits, which differ for any two serials. */
  at(serial: number): string {
    const first = scramble(serial ^ this.#keys[0]);
    const second = scramble(first ^ this.#keys[1] ^ (serial / 2 ** 32));
    // V8 would keep a sum of strings as its parts, in twice the memory.
    return [hex(first), hex(second)].join("");
  }
}
