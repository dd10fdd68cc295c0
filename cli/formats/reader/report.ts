// Everything that a reading has to say about its files, gathered so that one run tells it all.
import { FILE_LIMITS } from "./limits.ts";

export interface Place {
  file: string;
  line?: number | undefined;
  key?: string | undefined;
}

/** Ends the reading of one key. `Report.attempt` records it, and reading goes on with the next. */
export class FieldError extends Error {
  constructor(
    readonly place: Place,
    message: string,
  ) {
    super(message);
  }
}

/** Ends the whole reading: going on would only spend more time or memory. */
export class LimitExceeded extends FieldError {}

export class FilesRefused extends Error {
  constructor(readonly problems: string[]) {
    super(problems.join("\n"));
  }
}

interface Finding {
  place: Place;
  message: string;
}

const clip = (text: string, length: number) => (text.length > length ? `${text.slice(0, length)}…` : text);

function sentence({ place: { file, line, key }, message }: Finding): string {
  return `${file}${line ? `:${line}` : ""}: ${key ? `${clip(key, 200)}: ` : ""}${clip(message, 600)}`;
}

const idOf = ({ file, line, key }: Place) => `${file}:${line}:${key}`;

const byPlace = ({ place: a }: Finding, { place: b }: Finding) =>
  a.file.localeCompare(b.file) || (a.line ?? 0) - (b.line ?? 0);

export class Report {
  readonly #notes: Finding[] = [];
  readonly #refusals = new Map<string, Finding>();
  readonly #unknowable = new Set<string>();
  readonly #causes = new Map<string, string>();
  readonly #spent = { values: 0, length: 0 };

  get refused(): boolean {
    return this.#refusals.size > 0;
  }

  note(place: Place, message: string): void {
    this.#notes.push({ place, message });
  }

  /** A note that may also be why the value is then refused, and is told with that refusal. */
  noteAsCause(place: Place, message: string): void {
    this.note(place, message);
    this.#causes.set(idOf(place), message);
  }

  /** The value here couldn't be worked out, so nothing more that is said of it would be true. */
  giveUpOn(place: Place): void {
    this.#unknowable.add(idOf(place));
  }

  /** A fault in an anchor or a base service is told once, however often that is used. */
  refuse(place: Place, message: string): void {
    const id = `${place.file}:${place.line}:${place.key?.split(".").at(-1)}:${message}`;
    if (this.#refusals.has(id) || this.#unknowable.has(idOf(place))) return;
    const cause = this.#causes.get(idOf(place));
    this.#refusals.set(id, { place, message: cause ? `${message} (${cause})` : message });
  }

  attempt<T>(read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof FieldError) || error instanceof LimitExceeded) throw error;
      this.refuse(error.place, error.message);
      return undefined;
    }
  }

  /** Counts one value, so that a small file can't expand without bound. */
  spend(place: Place, length = 0): void {
    this.#spent.values += 1;
    this.#spent.length += length;
    const { values, expandedLength } = FILE_LIMITS;
    if (this.#spent.values > values || this.#spent.length > expandedLength) {
      const bound = this.#spent.values > values ? `${values} values` : `${expandedLength} characters`;
      throw new LimitExceeded(place, `expands to more than ${bound}: use fewer aliases, variables or loops`);
    }
  }

  /** A remark that several keys of one name share is one line. */
  notes(): string[] {
    const groups = new Map<string, Finding & { lines: Set<number | undefined> }>();
    for (const finding of this.#notes.toSorted(byPlace)) {
      const { file, line, key = "" } = finding.place;
      const id = `${file}:${key.replace(/^.*\.|\[\d+\]/g, "")}:${finding.message}`;
      const group = groups.get(id) ?? { ...finding, lines: new Set() };
      if (line !== group.place.line) group.lines.add(line);
      groups.set(id, group);
    }
    return [...groups.values()].map(({ lines, ...finding }) => {
      const also = ` (also on line${lines.size > 1 ? "s" : ""} ${clip([...lines].join(", "), 200)})`;
      return sentence(finding) + (lines.size > 0 ? also : "");
    });
  }

  problems(): string[] {
    return [...this.#refusals.values()].sort(byPlace).map(sentence);
  }
}
