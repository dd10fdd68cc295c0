// HCL's values, and its conversions between them.
import { childKey, Field, type Scalar } from "../reader/field.ts";
import { FILE_LIMITS } from "../reader/limits.ts";

export type Value = Scalar | Value[] | Map<string, Value>;

/** The evaluator gives it the place of the attribute. */
export class EvaluationError extends Error {}

export function fail(message: string): never {
  throw new EvaluationError(message);
}

export const asText = (value: Value | undefined): string =>
  value === undefined || typeof value === "object" ? fail("text is needed here") : String(value);

export const asNumber = (value: Value | undefined): number =>
  /^-?\d+(?:\.\d+)?(?:e[+-]?\d+)?$/.test(asText(value)) ? Number(value) : fail("a number is needed here");

export const asBoolean = (value: Value | undefined): boolean =>
  /^(?:true|false)$/.test(asText(value))
    ? asText(value) === "true"
    : fail("true or false is needed here, and known when the file is read");

export const asList = (value: Value | undefined): Value[] =>
  Array.isArray(value) ? value : fail("a list is needed here");

export const asMap = (value: Value | undefined): Map<string, Value> =>
  value instanceof Map ? value : fail("a map is needed here");

/** As a loop sees them: a map's in the order of its keys. */
export const pairsOf = (value: Value | undefined): [string | number, Value][] =>
  value instanceof Map ? [...value].sort(([a], [b]) => (a < b ? -1 : 1)) : [...asList(value).entries()];

export function toJson(value: Value): string {
  if (Array.isArray(value)) return `[${value.map(toJson).join(",")}]`;
  if (value instanceof Map)
    return `{${pairsOf(value)
      .map(([key, item]) => `${toJson(key)}:${toJson(item)}`)
      .join(",")}}`;
  return JSON.stringify(value).replace(/[<>&]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`);
}

/** Also where a value's size is counted, since one list may be used many times over in another. */
export function toField(value: Value, at: Field, key = at.key, depth = 0): Field {
  at.origin.report.spend(at, typeof value === "string" ? value.length : 0);
  if (depth > FILE_LIMITS.nesting) at.refuse("is nested too deeply");
  const child = (item: Value, name: string | number) => toField(item, at, childKey(key, name), depth + 1);
  const data =
    value instanceof Map
      ? new Map([...value].map(([name, item]) => [name, child(item, name)]))
      : Array.isArray(value)
        ? value.map(child)
        : value;
  return new Field(at.origin, at.line, key, data);
}
