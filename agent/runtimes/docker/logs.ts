import type { Engine } from "../engine-api/engine.ts";
import { allow } from "../engine-api/errors.ts";
import { type Frame, readFrames, readTtyEntries } from "../engine-api/frames.ts";
import { LineSplitter, lastLines, logTime } from "../lines.ts";
import type { LogReader, LogSelection, OutputLine } from "../runtime.ts";
import { containerPath, inspect } from "./inspect.ts";

const ANSWER_MS = 20_000;
const STAMP = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d) /;

/** Takes an entry's timestamp off. Podman's may be in local time, and in whole seconds. */
export function readStamp(bytes: Buffer): { time: string; text: Buffer } | undefined {
  const [stamp, seconds = "", fraction = "", zone] = STAMP.exec(bytes.toString("latin1", 0, 36)) ?? [];
  const date = Date.parse(seconds + zone);
  if (!stamp || Number.isNaN(date)) return undefined;
  const utc = zone === "Z" ? seconds : new Date(date).toISOString().slice(0, 19);
  return { time: `${utc}.${fraction.padEnd(9, "0")}Z`, text: bytes.subarray(stamp.length) };
}

/** As the engine's `since` and `until` take it. */
const unixTime = (time: string) => `${Date.parse(`${time.slice(0, 19)}Z`) / 1_000}.${time.slice(20, 29)}`;

/** How far one stream has been read. The engine can only go back to a time, and entries may share one. */
class Position {
  time = "";
  #count = 0;
  #repeats = 0;
  #isRereading = false;

  rewind(): void {
    this.#repeats = this.#count;
    this.#isRereading = true;
  }

  isNew(time: string): boolean {
    if (this.#isRereading && (time < this.time || (time === this.time && this.#repeats-- > 0))) return false;
    this.#isRereading = false;
    this.#count = time === this.time ? this.#count + 1 : 1;
    this.time = time;
    return true;
  }
}

const aStream = (name: Frame["stream"]) => ({ position: new Position(), splitter: new LineSplitter(name) });

export class ContainerLog implements LogReader {
  readonly #streams = { stdout: aStream("stdout"), stderr: aStream("stderr") };
  /** Nothing earlier is wanted. */
  #floor: string;

  constructor(
    private readonly engine: Engine,
    private readonly id: string,
    private readonly selection: LogSelection,
  ) {
    this.#floor = selection.since !== undefined && selection.since > 0 ? logTime(selection.since) : "";
  }

  async *past(signal: AbortSignal): AsyncGenerator<OutputLine[]> {
    const { tail, until } = this.selection;
    if (tail === undefined) return yield* this.#read({}, signal);
    // Docker takes the tail before it heeds `until`. With Podman's coarse times, a position needs every entry counted.
    if (until !== undefined || (await this.engine.handshake()).isPodman) {
      const rehearsal = new ContainerLog(this.engine, this.id, this.selection).#read({}, signal);
      return yield* lastLines(tail, rehearsal, this.#read({}, signal));
    }
    const now = logTime(Date.now());
    if (tail === 0 && now > this.#floor) this.#floor = now;
    yield* this.#read({ tail: String(tail) }, signal);
  }

  next(signal: AbortSignal): AsyncIterable<OutputLine[]> {
    return this.#read({ follow: "true" }, signal);
  }

  async *#read(options: { tail?: string; follow?: string }, signal: AbortSignal): AsyncGenerator<OutputLine[]> {
    const { stdout, stderr } = this.#streams;
    for (const { position } of [stdout, stderr]) position.rewind();
    for await (const frames of await this.#open(options, signal)) {
      yield frames.flatMap(({ stream, bytes }) => {
        const { position, splitter } = this.#streams[stream];
        const { time = position.time || logTime(Date.now()), text = bytes } = readStamp(bytes) ?? {};
        return position.isNew(time) ? splitter.push(text, time) : [];
      });
    }
    yield [...stdout.splitter.flush(), ...stderr.splitter.flush()];
  }

  async #open(options: { follow?: string }, signal: AbortSignal): Promise<AsyncIterable<Frame[]> | []> {
    const { stdout, stderr } = this.#streams;
    const since = [this.#floor, stdout.position.time, stderr.position.time].sort().at(-1);
    const { until } = this.selection;
    const query = {
      ...{ stdout: "true", stderr: "true", timestamps: "true", ...options },
      ...(since ? { since: unixTime(since) } : {}),
      ...(until === undefined ? {} : { until: unixTime(logTime(until)) }),
    };
    const { isPodman } = await this.engine.handshake();
    const isBare = !isPodman && (await inspect(this.engine, this.id))?.Config.Tty;
    // Podman's own route has frames even with a TTY. Without them, its timestamps could be anywhere in a line.
    const path = `${isPodman ? "/libpod" : ""}${containerPath(this.id)}/logs`;
    // Podman begins its answer only with the first line.
    const call = { query, signal, silenceMs: options.follow ? 0 : ANSWER_MS, mayIdle: true };
    const chunks = await this.engine.bytes(path, call).catch(allow(404));
    return chunks ? (isBare ? readTtyEntries : readFrames)(chunks) : [];
  }
}
