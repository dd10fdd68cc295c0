// `$NAME` and `${NAME:-default}`, in values only, and after the YAML has been parsed.
import type { Field } from "../reader/field.ts";
import { FILE_LIMITS } from "../reader/limits.ts";

export type Lookup = (name: string) => string | undefined;

const OPENING = /\$(?:(\$)|([a-zA-Z_]\w*)|\{(?:([a-zA-Z_]\w*)(\}|:?[-+?]))?)/g;

/** Where the brace that is open at `start` closes. */
function closingBrace(text: string, start: number): number | undefined {
  for (let index = start, depth = 1; index < text.length; index++) {
    if (text[index] === "{") depth += 1;
    else if (text[index] === "}" && --depth === 0) return index;
  }
  return undefined;
}

export function interpolate(text: string, lookup: Lookup, field: Field, depth = 0): string {
  if (depth > FILE_LIMITS.nesting) field.refuse("has variables nested too deeply");
  const opening = new RegExp(OPENING);
  const malformed = () =>
    field.refuse(`has a malformed \${…}: write \${NAME} or \${NAME:-default}, or $$ for a dollar sign`);
  let result = "";
  let done = 0;

  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    const [, dollar, bare, braced, operator = "}"] = match;
    let value = dollar;
    if (value === undefined) {
      const name = bare ?? braced ?? malformed();
      value = lookup(name);
      if (operator !== "}") {
        const end = closingBrace(text, opening.lastIndex) ?? malformed();
        const argument = text.slice(opening.lastIndex, end);
        const expanded = () => interpolate(argument, lookup, field, depth + 1);
        const isSet = operator.startsWith(":") ? Boolean(value) : value !== undefined;
        if (operator.endsWith("+")) value = isSet ? expanded() : "";
        else if (!isSet && operator.endsWith("-")) value = expanded();
        else if (!isSet)
          field.refuse(
            `${name} needs a value${argument && ` (${expanded()})`}: set it in the shell or in .env, or give --var`,
          );
        opening.lastIndex = end + 1;
      }
      if (value === undefined)
        field.origin.report.noteAsCause(field, `the variable ${name} isn't set, and counts as empty`);
    }
    field.origin.report.spend(field, value?.length);
    result += text.slice(done, match.index) + (value ?? "");
    done = opening.lastIndex;
  }
  return result + text.slice(done);
}

export function interpolateAll(field: Field, lookup: Lookup): Field {
  const { data } = field;
  if (Array.isArray(data)) return field.with(data.map((item) => interpolateAll(item, lookup)));
  if (data instanceof Map)
    return field.with(new Map([...data].map(([name, value]) => [name, interpolateAll(value, lookup)])));
  if (typeof data !== "string" || !data.includes("$")) return field;
  const text = field.attempt(() => interpolate(data, lookup, field));
  if (text === undefined) field.origin.report.giveUpOn(field);
  return field.with(text ?? data);
}
