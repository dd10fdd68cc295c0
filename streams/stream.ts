import { Queue } from "./queue.ts";
import { decodeCredit, encodeCredit, FRAME, type Frame } from "./wire.ts";

const MAX_PAYLOAD_BYTES = 262_144;

/** A frame takes credit beside its bytes, or a window could hold millions of tiny ones. */
const FRAME_COST = 512;

const NOTHING = new Uint8Array();

/** The other side gave this stream up, and the session goes on. The message is its reason, and may be empty. */
export class StreamReset extends Error {}

/**
 * Bytes in both directions, each with an end of its own. A Worker's socket takes all that it is sent, so a side sends
 * only what the other has given it credit for, and gives credit only as its reader takes bytes. A slow reader
 * therefore holds at most a window, wherever those bytes wait.
 */
export class Stream implements AsyncIterable<Uint8Array> {
  readonly #incoming = new Queue<Uint8Array>();
  #granted = 0;
  #credit = 0;
  #hasEnded = false;
  #failure: Error | undefined;
  #onCredit = () => {};
  #writes = Promise.resolve();

  /** @param onDone Called once nothing more can be sent or arrive. */
  constructor(
    private readonly windowBytes: number,
    private readonly send: (kind: number, payload: Uint8Array) => void,
    private readonly onDone: () => void,
  ) {
    this.#grant(windowBytes);
  }

  /** Resolves once the bytes have been sent. Calls take effect in order. */
  write(bytes: Uint8Array): Promise<void> {
    return this.#inTurn(async () => {
      for (let rest = bytes; rest.length > 0; ) {
        const length = Math.min(rest.length, MAX_PAYLOAD_BYTES, await this.#room());
        this.#credit -= length + FRAME_COST;
        this.send(FRAME.data, rest.subarray(0, length));
        rest = rest.subarray(length);
      }
    });
  }

  /** Ends this direction, after what has been written. */
  end(): Promise<void> {
    return this.#inTurn(() => {
      this.#hasEnded = true;
      this.send(FRAME.end, NOTHING);
      if (this.#incoming.hasEnded) this.onDone();
    });
  }

  /** Writes all of a source, no faster than the other side reads, and ends. */
  async pipeFrom(source: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<void> {
    for await (const bytes of source) await this.write(bytes);
    await this.end();
  }

  /** Gives up both directions. */
  reset(reason = ""): void {
    if (this.#failure || (this.#hasEnded && this.#incoming.hasEnded)) return;
    this.send(FRAME.reset, new TextEncoder().encode(reason));
    this.fail(new StreamReset(reason));
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Uint8Array> {
    let taken = 0;
    for (let bytes = await this.#incoming.take(); bytes; bytes = await this.#incoming.take()) {
      yield bytes;
      taken += bytes.length + FRAME_COST;
      // Each message is billed, so credit goes back in large pieces.
      if (taken < this.windowBytes / 4 || this.#incoming.hasEnded) continue;
      this.#grant(taken);
      taken = 0;
    }
  }

  /** Throws if the other side breaks the rules. */
  receive({ kind, payload }: Frame): void {
    if (kind === FRAME.data) {
      this.#granted -= payload.length + FRAME_COST;
      if (this.#granted < 0) throw new Error("the other side sent more than it had credit for");
      this.#incoming.push(payload);
    } else if (kind === FRAME.credit) {
      this.#credit += decodeCredit(payload);
      this.#onCredit();
    } else if (kind === FRAME.end) {
      this.#incoming.end();
      if (this.#hasEnded) this.onDone();
    } else if (kind === FRAME.reset) {
      this.fail(new StreamReset(new TextDecoder().decode(payload)));
    }
  }

  fail(error: Error): void {
    this.#failure ??= error;
    this.#incoming.end(error);
    this.#onCredit();
    this.onDone();
  }

  #grant(credit: number): void {
    this.#granted += credit;
    this.send(FRAME.credit, encodeCredit(credit));
  }

  async #room(): Promise<number> {
    while (this.#credit <= FRAME_COST && !this.#failure) {
      await new Promise<void>((resolve) => {
        this.#onCredit = resolve;
      });
    }
    if (this.#failure) throw this.#failure;
    return this.#credit - FRAME_COST;
  }

  #inTurn(work: () => void | Promise<void>): Promise<void> {
    const done = this.#writes.then(() => {
      if (this.#failure) throw this.#failure;
      if (this.#hasEnded) throw new Error("the stream has been ended");
      return work();
    });
    this.#writes = done.catch(() => {});
    return done;
  }
}
