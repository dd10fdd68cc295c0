import { LIMITS } from "../schemas/primitives/limits.ts";
import type { Message } from "../schemas/protocol/session.ts";
import { Queue } from "./queue.ts";
import { Stream } from "./stream.ts";
import { decodeFrame, ERROR_STREAM, encodeFrame, FRAME, MAIN_STREAM, PING_INTERVAL_MS, SILENCE_MS } from "./wire.ts";

/** A lone stream's. With a round trip of 100 ms, it carries 40 MB a second. */
const WINDOW_BYTES = 4_194_304;
const MIN_WINDOW_BYTES = 65_536;
const MAX_UNREAD_MESSAGES = 1_024;

/** As much of a WebSocket as a link uses. A browser's fits, and so does that of the package ws. */
export interface LinkSocket {
  binaryType: string;
  send(data: string | Uint8Array<ArrayBuffer>): void;
  close(): void;
  addEventListener(type: "message", listener: (event: { data: unknown }) => void): void;
  addEventListener(type: "open" | "error" | "close", listener: (event: object) => void): void;
}

/** A session ended before its work was done, or the agent couldn't do that work. */
export class SessionError extends Error {
  override readonly name = "SessionError";

  /** @param exitCode What a shell would give for a command that it couldn't start. */
  constructor(
    message: string,
    readonly exitCode?: number | undefined,
  ) {
    super(message);
  }
}

/** One side's WebSocket to a session's relay. It carries messages, as JSON, and any number of streams. */
export class Link {
  /** Resolves with why the session is over. */
  readonly ended: Promise<SessionError>;
  /** Takes the streams that the other side opens. Without it, there are only those of a command or a copy. */
  onStream: ((stream: Stream) => void) | undefined;

  readonly #over = new AbortController();
  readonly #messages = new Queue<Message>();
  readonly #streams = new Map<number, Stream>();
  readonly #fixed = new Map<number, Stream>();
  #lastStreamId = 0;
  #sentAt = 0;
  #hasHeard = true;
  #failure: SessionError | undefined;
  readonly #watchdog = setInterval(() => this.#checkSilence(), SILENCE_MS);

  /** @param onTraffic Told the size of all that is sent, and of each frame that arrives. */
  constructor(
    private readonly socket: LinkSocket,
    private readonly onTraffic?: (bytes: number) => void,
  ) {
    if (socket.binaryType === "blob") socket.binaryType = "arraybuffer";
    this.ended = new Promise((resolve) => this.signal.addEventListener("abort", () => resolve(this.signal.reason)));
    socket.addEventListener("message", ({ data }) => this.#receive(data));
    // A browser never says why.
    socket.addEventListener("error", (event) => this.abort("message" in event ? `${event.message}` : "it failed"));
    socket.addEventListener("close", () => this.abort("the connection to the control plane was lost"));
  }

  get hasEnded(): boolean {
    return this.#failure !== undefined;
  }

  /** Aborts when the session is over. */
  get signal(): AbortSignal {
    return this.#over.signal;
  }

  get streamCount(): number {
    return this.#streams.size;
  }

  /** Call it at once. It rejects with the cause if the socket never opens. */
  opened(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.socket.addEventListener("open", () => resolve());
      void this.ended.then(reject);
    });
  }

  send(message: Message): void {
    const text = JSON.stringify(message);
    if (new TextEncoder().encode(text).length > LIMITS.sessionMessageBytes)
      throw new SessionError(`a session's message may be at most ${LIMITS.sessionMessageBytes} bytes`);
    this.#transmit(text);
  }

  /** The next message of one of these types. Rejects if the session ends first, or the agent tells of an error. */
  async expect<Type extends Message["type"]>(...types: Type[]): Promise<Message & { type: Type }> {
    for (;;) {
      const message = await this.#messages.take();
      if (types.some((type) => type === message?.type)) return message as Message & { type: Type };
    }
  }

  /** Passes over all messages, and gives what `expect` would reject with. */
  async failure(): Promise<Error> {
    for (;;) {
      const error = await this.#messages.take().then(
        () => undefined,
        (cause: Error) => cause,
      );
      if (error) return error;
    }
  }

  /** One of the streams that both sides know of, whichever is first to use it. */
  stream(id: typeof MAIN_STREAM | typeof ERROR_STREAM, windowBytes = WINDOW_BYTES): Stream {
    const stream = this.#fixed.get(id) ?? this.#addStream(id, windowBytes);
    this.#fixed.set(id, stream);
    return stream;
  }

  /** The more streams are open, the smaller a new one's window: all of a forward's add up to about 32 MiB. */
  openStream(id = this.#lastStreamId + 1): Stream {
    return this.#addStream(id, Math.max(MIN_WINDOW_BYTES, Math.floor(WINDOW_BYTES / (this.#streams.size + 1))));
  }

  /** Hangs up. What has arrived can still be read. */
  abort(reason: string): void {
    if (this.#failure) return;
    this.#failure = new SessionError(reason);
    clearInterval(this.#watchdog);
    this.#failReaders(this.#failure);
    this.socket.close();
    this.#over.abort(this.#failure);
  }

  #addStream(id: number, windowBytes: number): Stream {
    this.#lastStreamId = Math.max(this.#lastStreamId, id);
    const stream = new Stream(
      windowBytes,
      (kind, ...pieces) => this.#transmit(encodeFrame(kind, id, pieces)),
      () => this.#streams.delete(id),
    );
    if (this.#failure) stream.fail(this.#failure);
    else this.#streams.set(id, stream);
    return stream;
  }

  #failReaders(error: SessionError): void {
    this.#messages.end(error);
    for (const stream of this.#streams.values()) stream.fail(error);
  }

  #transmit(data: string | Uint8Array<ArrayBuffer>): void {
    this.#sentAt = performance.now();
    if (!this.#failure) this.socket.send(data);
    this.onTraffic?.(data.length);
  }

  #receive(data: unknown): void {
    this.#hasHeard = true;
    // Any message counts as a ping, since on a slow line a real one may be waiting behind a whole window.
    if (performance.now() - this.#sentAt > PING_INTERVAL_MS / 2) this.send({ type: "pong" });
    try {
      if (typeof data === "string") this.#receiveMessage(JSON.parse(data));
      else this.#receiveFrame(data instanceof Uint8Array ? data : new Uint8Array(data as ArrayBuffer));
    } catch (error) {
      this.abort(`the session's protocol was broken: ${(error as Error).message}`);
    }
  }

  #receiveMessage(message: Message): void {
    if (message.type === "ended") this.abort(message.reason);
    else if (message.type === "error") this.#failReaders(new SessionError(message.message, message.exitCode));
    else if (message.type !== "ping") this.#messages.push(message);
    if (this.#messages.length > MAX_UNREAD_MESSAGES) throw new Error("the other side sent too many messages");
  }

  #receiveFrame(bytes: Uint8Array): void {
    this.onTraffic?.(bytes.length);
    const frame = decodeFrame(bytes);
    // A stream begins with its first credit. A frame for an earlier one has crossed that one's reset.
    const { stream: id } = frame;
    if (frame.kind === FRAME.credit && id > this.#lastStreamId) {
      if (this.onStream) this.onStream(this.openStream(id));
      else if (id === MAIN_STREAM || id === ERROR_STREAM) this.stream(id);
    }
    this.#streams.get(id)?.receive(frame);
  }

  #checkSilence(): void {
    if (!this.#hasHeard) this.abort("the control plane has stopped answering");
    this.#hasHeard = false;
  }
}
