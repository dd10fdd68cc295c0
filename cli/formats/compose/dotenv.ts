// Compose's `.env` and `env_file` format.
import { Field } from "../reader/field.ts";
import type { Source } from "../reader/source.ts";
import { interpolate, type Lookup } from "./interpolation.ts";

const ENTRY =
  /[ \t]*(?:export[ \t]+)?([\p{L}\p{N}_.[\]-]+)[ \t]*(?:[=:][ \t]*(?:"((?:[^"\\]|\\[\s\S])*)"[ \t]*(?:#.*)?|'((?:[^'\\]|\\[\s\S])*)'[ \t]*(?:#.*)?|(?!["' \t])(.*)))?(?:\n|$)/uy;
const RAW_ENTRY = /[ \t]*([^=\s]+)(?:=(.*))?(?:\n|$)/y;
const BLANK = /[ \t]*(?:#.*)?(?:\n|$)/y;
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", '"': '"', "\\": "\\", $: "$$" };

/** The values are fields, so that a fault in one is told with its own line. */
export function readDotenv(source: Source, outer: Lookup, { raw = false } = {}): Map<string, Field> {
  const { text } = source;
  const values = new Map<string, Field>();
  const lookup: Lookup = (name) => outer(name) ?? values.get(name)?.text();
  const matchAt = (pattern: RegExp, index: number) => {
    pattern.lastIndex = index;
    return pattern.exec(text);
  };

  for (let index = 0, line = 1; index < text.length; ) {
    const match = matchAt(BLANK, index) ?? matchAt(raw ? RAW_ENTRY : ENTRY, index);
    const [whole = "", name, double, single, bare] = match ?? [];
    const field = new Field(source, line, name ?? "", null);
    source.report.spend(field);
    // The line may hold a secret, so the message doesn't repeat it.
    if (!match) field.refuse("must be NAME=VALUE, with any quote closed");
    if (name !== undefined) {
      const template = raw
        ? undefined
        : (double?.replace(/\\(.)/g, (all, code) => ESCAPES[code] ?? all) ?? bare?.split(" #")[0]?.trimEnd());
      const literal = raw ? double : single?.replaceAll("\\'", "'");
      const value =
        template === undefined ? (literal ?? outer(name)) : field.attempt(() => interpolate(template, lookup, field));
      if (value !== undefined) values.set(name, field.with(value));
    }
    index += whole.length;
    line += whole.split("\n").length - 1;
  }
  return values;
}
