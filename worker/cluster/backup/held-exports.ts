import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { RequestError } from "../../common/request-error.ts";
import type { Platform } from "../platform/platform.ts";
import { KEPT_FOR_MS, type Transfer } from "../storage/transfer-store.ts";

/** Exports that the disk had no room for. They are lost with the object's memory. */
export class HeldExports {
  readonly #held = new Map<string, { parts: string[]; cancelExpiry(): void }>();

  constructor(private readonly platform: Pick<Platform, "setTimer">) {}

  /** Returns when it expires. The oldest makes way if need be. */
  open({ id }: Transfer, parts: Iterable<string>, now: number): number {
    for (const oldest of [...this.#held.keys()].slice(0, 1 - LIMITS.transfers)) this.discard(oldest);
    this.#held.set(id, {
      parts: [...parts],
      cancelExpiry: this.platform.setTimer(KEPT_FOR_MS, () => this.discard(id)),
    });
    return now + KEPT_FOR_MS;
  }

  has(id: string): boolean {
    return this.#held.has(id);
  }

  part(id: string, number: number): string {
    const text = this.#held.get(id)?.parts[number];
    if (text === undefined) throw new RequestError("not_found", `export ${id} has no part ${number}`);
    return text;
  }

  discard(id: string): void {
    this.#held.get(id)?.cancelExpiry();
    this.#held.delete(id);
  }
}
