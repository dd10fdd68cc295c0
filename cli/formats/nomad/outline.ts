// hcl2json's output keeps neither lines nor the order of blocks. So this finds the blocks and
// attributes, and hands each attribute's expression to that library's parser.
import { FILE_LIMITS } from "../reader/limits.ts";
import { FieldError, LimitExceeded } from "../reader/report.ts";
import type { Source } from "../reader/source.ts";

export interface Attribute {
  name: string;
  line: number;
  /** Without comments, and with each `<<-` heredoc's indentation removed. */
  expression: string;
}

export interface Block {
  name: string;
  line: number;
  labels: string[];
  attributes: Attribute[];
  blocks: Block[];
}

const CLOSERS: Record<string, string> = { "(": ")", "[": "]", "{": "}" };
/** The parser recurses for each operator. */
const MAX_OPERATORS = 500;

export const outline = (source: Source): Block => new Scanner(source).body("", [], 1, 0);

function dedent(body: string): string {
  const lines = body.split("\n");
  // In HCL a line that `~}` joins to the one before it keeps its indentation.
  const counts = lines.map((line, index) => line.trim() !== "" && !lines[index - 1]?.trimEnd().endsWith("~}"));
  const least = lines.reduce(
    (least, line, index) => (counts[index] ? Math.min(least, line.search(/\S/)) : least),
    Infinity,
  );
  return lines.map((line, index) => (counts[index] ? line.slice(least) : line)).join("\n");
}

class Scanner {
  #index = 0;
  #line = 1;
  #operators = 0;

  constructor(readonly source: Source) {}

  body(name: string, labels: string[], line: number, depth: number): Block {
    const block: Block = { name, labels, line, attributes: [], blocks: [] };
    this.#checkDepth(depth);
    for (;;) {
      while (this.#take(/[\s,]+|(?:#|\/\/).*/y) || this.#blockComment());
      if (this.#atEnd()) return depth === 0 ? block : this.#fail(`this ${name} block isn't closed`, line);
      if (depth > 0 && this.#take(/\}/y)) return block;

      const start = this.#line;
      this.source.report.spend({ file: this.source.file, line: start });
      const word = this.#word() ?? this.#fail(`expected a block or an attribute, not ${this.source.text[this.#index]}`);
      if (this.#take(/=(?!=)/y)) {
        this.#operators = 0;
        const expression = this.#expression(undefined, depth).trim() || this.#fail(`${word} needs a value`);
        block.attributes.push({ name: word, line: start, expression });
        continue;
      }
      const words: string[] = [];
      for (let label = this.#word(); label !== undefined; label = this.#word()) words.push(label);
      if (!this.#take(/\s*\{/y)) this.#fail(`expected = or { after ${word}`);
      block.blocks.push(this.body(word, words, start, depth + 1));
    }
  }

  /** HCL's first version let names be quoted, and hold dots. */
  #word(): string | undefined {
    return this.#take(/(?:[\p{L}_][\p{L}\p{N}_.-]*|"[^"\n]*")[ \t]*/uy)
      ?.trim()
      .replace(/^"|"$/g, "");
  }

  /** Up to `closer`, which it takes too, or else to the end of the attribute. */
  #expression(closer: string | undefined, depth: number): string {
    this.#checkDepth(depth);
    const line = this.#line;
    let text = "";
    for (;;) {
      if (this.#take(/(?:#|\/\/).*/y) || this.#blockComment()) continue;
      const next = this.source.text[this.#index];
      if (closer === undefined && (next === undefined || "\n},".includes(next))) return text;
      if (next === undefined) this.#fail(`${closer} is missing`, line);
      const heredoc = this.#heredoc();
      const piece = heredoc ?? this.#take(/[\w \t]+|[\s\S]/y) ?? "";
      text += piece;
      if (heredoc && closer === undefined) return text;
      if (piece === closer) return text;
      if (piece === '"') text += this.#string(depth);
      else if (Object.hasOwn(CLOSERS, piece)) text += this.#expression(CLOSERS[piece], depth + 1);
      else if (/^[)\]}]$/.test(piece))
        this.#fail(
          closer ? `${closer} is missing before the ${piece} on line ${this.#line}` : `${piece} closes nothing`,
          line,
        );
      if (/^[-+*/%!?&|<>[]$/.test(piece) && ++this.#operators > MAX_OPERATORS)
        this.#fail("this expression is too long");
    }
  }

  #string(depth: number): string {
    for (let text = ""; ; ) {
      const piece = this.#take(/[^"\\$%\n]+|\\.|\$\$\{|%%\{|[$%]\{|./y) ?? this.#fail("a quote isn't closed");
      text += piece;
      if (piece === '"') return text;
      if (/^[$%]\{$/.test(piece)) text += this.#expression("}", depth + 1);
    }
  }

  #heredoc(): string | undefined {
    const line = this.#line;
    const [, indented, marker] = /<<(-?)([\w-]+)/.exec(this.#take(/<<-?[\w-]+[ \t]*\n/y) ?? "") ?? [];
    if (marker === undefined) return undefined;
    let body = "";
    for (;;) {
      const row: string = this.#take(/[^\n]*\n?/y) || this.#fail(`no line ends the heredoc ${marker}`, line);
      if (row.trim() === marker) return `<<${marker}\n${indented ? dedent(body) : body}${marker}\n`;
      body += row;
    }
  }

  #blockComment(): boolean {
    if (!this.source.text.startsWith("/*", this.#index)) return false;
    return Boolean(this.#take(/\/\*[\s\S]*?\*\//y) ?? this.#fail("a comment isn't closed"));
  }

  #take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#index;
    const text = pattern.exec(this.source.text)?.[0];
    if (text === undefined) return undefined;
    this.#index += text.length;
    this.#line += text.split("\n").length - 1;
    return text;
  }

  #atEnd(): boolean {
    return this.#index >= this.source.text.length;
  }

  #checkDepth(depth: number): void {
    if (depth <= FILE_LIMITS.nesting) return;
    throw new LimitExceeded(
      { file: this.source.file, line: this.#line },
      `is nested more than ${FILE_LIMITS.nesting} levels deep`,
    );
  }

  #fail(problem: string, line = this.#line): never {
    throw new FieldError({ file: this.source.file, line }, `broken HCL: ${problem}`);
  }
}
