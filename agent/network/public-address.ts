import { isIP } from "node:net";

/** Two idle syncs. */
const FORGET_AFTER_MS = 630_000;

/** Where the control plane sees the host. Some NATs use several addresses in turn, and each change is sent to all nodes. */
export class PublicAddress {
  address: string | undefined;
  #seenAt = -Infinity;

  note(seenFrom: string | undefined, now: number): void {
    const address = seenFrom?.replace(/^::ffff:(?=\d+\.)/i, "");
    if (!address || !isIP(address) || /^127\.|^::1$|%/.test(address)) return;
    if (address !== this.address && now - this.#seenAt < FORGET_AFTER_MS) return;
    this.address = address;
    this.#seenAt = now;
  }
}
