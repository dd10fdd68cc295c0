// A value in a workload file, which knows where it was written. Every format is read through these.
import { suggestion } from "./nearest.ts";
import { FieldError, type Place, type Report } from "./report.ts";

export type Scalar = string | number | boolean | null;
export type Data = Scalar | Field[] | Map<string, Field>;

/** What becomes of a key: it is carried over, noted or refused. */
export type KeyHandler = (field: Field) => void;
export type KeyHandlers = Record<string, KeyHandler>;

export interface Origin {
  report: Report;
  file: string;
  /** Where the file's relative paths start. */
  folder: string;
}

interface Spelling {
  /** A number or boolean as it stands in the file, such as `1.10`. */
  written?: string | undefined;
  /** A YAML tag, or an HCL block's label. */
  label?: string | undefined;
}

export const childKey = (parent: string, name: string | number) =>
  typeof name === "number" ? `${parent}[${name}]` : parent ? `${parent}.${name}` : name;

export class Field implements Place {
  constructor(
    readonly origin: Origin,
    readonly line: number,
    readonly key: string,
    readonly data: Data,
    readonly spelling: Spelling = {},
  ) {}

  get file(): string {
    return this.origin.file;
  }

  get isMap(): boolean {
    return this.data instanceof Map;
  }

  get isList(): boolean {
    return Array.isArray(this.data);
  }

  /** Another value in the same place. */
  with(data: Data): Field {
    return new Field(this.origin, this.line, this.key, data, { label: this.spelling.label });
  }

  note(message: string): void {
    this.origin.report.note(this, message);
  }

  refuse(message: string): never {
    throw new FieldError(this, message);
  }

  /** Refuses, and lets the caller go on. */
  object(message: string): void {
    this.origin.report.refuse(this, message);
  }

  attempt<T>(read: (field: Field) => T): T | undefined {
    return this.origin.report.attempt(() => read(this));
  }

  text(): string {
    if (typeof this.data === "object") return this.#mustBe("text");
    return this.spelling.written ?? String(this.data);
  }

  number(): number {
    if (typeof this.data === "number" && Number.isFinite(this.data)) return this.data;
    const isDecimal = typeof this.data === "string" && /^-?(?:\d+(?:\.\d*)?|\.\d+)$/.test(this.data);
    return isDecimal ? Number(this.data) : this.#mustBe("a number");
  }

  integer(): number {
    const number = this.number();
    return Number.isSafeInteger(number) ? number : this.#mustBe("a whole number");
  }

  boolean(): boolean {
    const word = typeof this.data === "object" ? "" : String(this.data);
    if (/^(?:true|yes|y|on)$/i.test(word)) return true;
    return /^(?:false|no|n|off)$/i.test(word) ? false : this.#mustBe("true or false");
  }

  oneOf<const Choice extends string>(...choices: Choice[]): Choice {
    return choices.find((choice) => choice === this.text()) ?? this.#mustBe(`one of ${choices.join(", ")}`);
  }

  /** What the table gives for this field's text. */
  pick<const Table extends Record<string, unknown>>(table: Table): Table[keyof Table] {
    return table[this.oneOf(...Object.keys(table)) as keyof Table];
  }

  items(): Field[] {
    return Array.isArray(this.data) ? this.data : this.#mustBe("a list");
  }

  /** A list's items, or else this value alone. */
  oneOrMore(): Field[] {
    return Array.isArray(this.data) ? this.data : [this];
  }

  texts(): string[] {
    return this.items().map((item) => item.text());
  }

  /** An item that is refused doesn't keep the rest from being read. */
  each(read: KeyHandler): void {
    for (const item of this.items()) item.attempt(read);
  }

  entries(): [string, Field][] {
    if (this.data === null) return [];
    return this.data instanceof Map ? [...this.data] : this.#mustBe("a map of keys and values");
  }

  eachEntry(read: (name: string, field: Field) => void): void {
    for (const [name, field] of this.entries()) field.attempt(() => read(name, field));
  }

  /** A key without a value counts as absent. */
  get(name: string): Field | undefined {
    const field = this.data instanceof Map ? this.data.get(name) : undefined;
    return field?.data === null ? undefined : field;
  }

  need(name: string): Field {
    return this.get(name) ?? (this.isMap ? this.refuse(`needs ${name}`) : this.#mustBe(`a map with ${name}`));
  }

  /** Runs each key's handler, in the table's order. A key that has none is refused, unless it matches `free`. */
  read(handlers: KeyHandlers, free?: RegExp): void {
    this.eachEntry((name, field) => {
      if (Object.hasOwn(handlers, name) || free?.test(name)) return;
      field.refuse(
        `unknown key: ${suggestion(name, Object.keys(handlers), "check its spelling and its place, or remove it")}`,
      );
    });
    for (const [name, handler] of Object.entries(handlers)) this.get(name)?.attempt(handler);
  }

  plain(): unknown {
    if (Array.isArray(this.data)) return this.data.map((item) => item.plain());
    return this.data instanceof Map
      ? Object.fromEntries([...this.data].map(([name, field]) => [name, field.plain()]))
      : this.data;
  }

  /** This field and all below it. */
  *walk(): Generator<Field> {
    yield this;
    if (typeof this.data === "object") for (const child of this.data?.values() ?? []) yield* child.walk();
  }

  /** The first text at or below this field that matches. */
  find(pattern: RegExp): Field | undefined {
    for (const field of this.walk()) if (typeof field.data === "string" && pattern.test(field.data)) return field;
    return undefined;
  }

  #mustBe(kind: string): never {
    const found = this.isList ? "a list" : this.isMap ? "a map" : this.data === null ? "empty" : undefined;
    return this.refuse(`must be ${kind}${found ? `, but is ${found}` : ""}`);
  }
}
