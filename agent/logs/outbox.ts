import { LIMITS } from "../../schemas/primitives/limits.ts";
import { type LogBatch, LogReceipt } from "../../schemas/protocol/logs.ts";
import { type Address, call } from "../control-plane/client.ts";
import { backoffMs, sleep } from "../platform/backoff.ts";
import type { Platform } from "../platform/platform.ts";

type Line = LogBatch["lines"][number];

const TIMEOUT_MS = 10_000;
const FIRST_PAUSE_MS = 100;
const MAX_PAUSE_MS = 1_000;
/** A steady trickle of lines costs at most ten requests a second. */
const GATHER_MS = 100;
/** A reader may outwait any outage, so a batch is never given up, but after this long it is tried less often. */
const OUTAGE_MS = 120_000;
const OUTAGE_PAUSE_MS = 15_000;

/** Sends one request's lines in order. It holds one batch beside the one that is on its way, and makes writers wait. */
export class Outbox {
  #next: Omit<LogBatch, "sequence"> = { lines: [] };
  #length = 0;
  #isFull = false;
  #isEnded = false;
  #waiting: (() => void)[] = [];

  constructor(
    private readonly env: Platform,
    private readonly destination: { id: string; address(): Address },
    private readonly signal: AbortSignal,
  ) {
    signal.addEventListener("abort", () => this.#wake());
  }

  async add(lines: Line[]): Promise<void> {
    for (const line of lines) {
      while (!this.#hasRoomFor(line) && !this.signal.aborted) {
        if (!this.#isFull) this.#wake();
        this.#isFull = true;
        await this.#change();
      }
      this.signal.throwIfAborted();
      this.#next.lines.push(line);
      this.#length += line.text.length;
    }
    this.#wake();
  }

  caughtUp(): void {
    this.#next.caughtUp = true;
    this.#wake();
  }

  complain(error: string): void {
    this.#next.error ??= error.slice(0, LIMITS.reasonLength);
    this.#wake();
  }

  end(): void {
    this.#isEnded = true;
    this.#wake();
  }

  /** Resolves when all has been sent, or nobody wants the rest. The first batch goes even if it is empty. */
  async run(): Promise<void> {
    const { signal } = this;
    for (let sequence = 1; !signal.aborted; sequence++) {
      while (sequence > 1 && this.#isEmpty && !this.#isEnded && !signal.aborted) await this.#change();
      if (this.#isEmpty && this.#isEnded) return;
      if (!this.#isFull && !this.#isEnded) await this.#gather();
      const batch = { sequence, ...this.#next };
      this.#next = { lines: [] };
      this.#length = 0;
      this.#isFull = false;
      this.#wake();
      if (!(await this.#deliver(batch))) return;
    }
  }

  get #isEmpty(): boolean {
    const { lines, caughtUp, error } = this.#next;
    return lines.length === 0 && !caughtUp && !error;
  }

  #hasRoomFor({ text }: Line): boolean {
    return this.#next.lines.length < LIMITS.logBatchLines && this.#length + text.length <= LIMITS.logBatchLength;
  }

  async #gather(): Promise<void> {
    let isDue = false;
    const cancel = this.env.clock.setTimer(GATHER_MS, () => {
      isDue = true;
      this.#wake();
    });
    while (!isDue && !this.#isFull && !this.#isEnded && !this.signal.aborted) await this.#change();
    cancel();
  }

  async #deliver(body: LogBatch): Promise<boolean> {
    const { clock, transport } = this.env;
    const request = { route: `logs/${this.destination.id}`, body, answer: LogReceipt, timeoutMs: TIMEOUT_MS };
    let answeredAt = clock.now();
    for (let tries = 1; !this.signal.aborted; tries++) {
      const reply = await call(transport, this.destination.address(), request);
      if (reply.ok && reply.value.status !== "full") return reply.value.status === "accepted";
      if (reply.ok) answeredAt = clock.now();
      const maxPauseMs = clock.now() - answeredAt < OUTAGE_MS ? MAX_PAUSE_MS : OUTAGE_PAUSE_MS;
      const waitMs = (!reply.ok && reply.waitMs) || 0;
      await sleep(clock, waitMs + backoffMs(tries, FIRST_PAUSE_MS, maxPauseMs), this.signal);
    }
    return false;
  }

  #change(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  #wake(): void {
    for (const resolve of this.#waiting.splice(0)) resolve();
  }
}
