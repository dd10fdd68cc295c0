import { type FileHandle, open } from "node:fs/promises";
import { LineSplitter } from "../lines.ts";
import type { LogSelection, OutputLine } from "../runtime.ts";
import { inOrder, type OutputFile, outputFiles } from "./output.ts";
import { CHUNK_BYTES, ifPresent } from "./plain-log.ts";

const HEAD = /^(\S{29}Z) (stdout|stderr) ([FP]) /;

/** Reads the files that the recorder writes. Each call goes on where the last one ended. */
export class RecordedLog {
  readonly #splitters = { stdout: new LineSplitter("stdout"), stderr: new LineSplitter("stderr") };
  #file: OutputFile | undefined;
  /** Stays open until `close`, so that a file can be read to its end after its task has been removed. */
  #handle: FileHandle | undefined;
  #offset = 0;
  /** The start of a record, as Latin-1. */
  #rest = "";

  constructor(
    private readonly folder: string,
    private readonly selection: LogSelection,
  ) {}

  async *read(signal: AbortSignal): AsyncGenerator<OutputLine[]> {
    // Listed first: a file that has a successor is complete. A run's last words may be recorded after its failure.
    const files = outputFiles(this.folder).filter(({ run }) => run < (this.selection.until ?? Infinity));
    yield* this.#readOn(signal);
    for (const file of files) {
      if (this.#file && inOrder(file, this.#file) <= 0) continue;
      if (file.run !== this.#file?.run) yield this.flush();
      await this.close();
      [this.#file, this.#offset, this.#rest] = [file, 0, ""];
      yield* this.#readOn(signal);
    }
  }

  /** The lines that have no line break yet. */
  flush(): OutputLine[] {
    const { stdout, stderr } = this.#splitters;
    return this.#selected([...stdout.flush(), ...stderr.flush()]);
  }

  async close(): Promise<void> {
    await this.#handle?.close();
    this.#handle = undefined;
  }

  async *#readOn(signal: AbortSignal): AsyncGenerator<OutputLine[]> {
    this.#handle ??= this.#file && ((await open(this.#file.path).catch(ifPresent)) ?? undefined);
    if (!this.#handle) return;
    const { size } = await this.#handle.stat();
    while (this.#offset < size) {
      signal.throwIfAborted();
      const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size - this.#offset));
      const { bytesRead } = await this.#handle.read(buffer, 0, buffer.length, this.#offset);
      if (bytesRead === 0) return;
      this.#offset += bytesRead;
      const records = (this.#rest + buffer.toString("latin1", 0, bytesRead)).split("\n");
      this.#rest = records.pop() ?? "";
      yield this.#selected(records.flatMap((record) => this.#linesOf(record)));
    }
  }

  #linesOf(record: string): OutputLine[] {
    const [head, time = "", stream, kind] = HEAD.exec(record) ?? [];
    if (!head) return [];
    const bytes = Buffer.from(record.slice(head.length) + (kind === "F" ? "\n" : ""), "latin1");
    return this.#splitters[stream === "stderr" ? "stderr" : "stdout"].push(bytes, time);
  }

  #selected(lines: OutputLine[]): OutputLine[] {
    const { since } = this.selection;
    return since === undefined ? lines : lines.filter(({ time }) => Date.parse(time) >= since);
  }
}
