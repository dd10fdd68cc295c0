// The HCL functions that can be worked out when a file is read.
import { basename, dirname, resolve } from "node:path";
import { FILE_LIMITS } from "../reader/limits.ts";
import { asBoolean, asList, asMap, asNumber, asText, fail, pairsOf, toJson, type Value } from "./values.ts";

type Arguments = (Value | undefined)[];

const onText =
  (change: (text: string) => Value) =>
  ([text]: Arguments) =>
    change(asText(text));
const onNumbers = (reduce: (a: number, b: number) => number) => (values: Arguments) =>
  values.reduce<number>((result, value) => reduce(result, asNumber(value)), asNumber(values[0]));
const distinct = (values: Value[]) => [...new Map(values.map((value) => [toJson(value), value])).values()];
const flatten = (value: Value): Value[] => (Array.isArray(value) ? value.flatMap(flatten) : [value]);

function joined(parts: string[], separator: string): string {
  if (parts.length * separator.length > FILE_LIMITS.expandedLength) fail("the result is too long");
  return parts.join(separator);
}

function format([pattern, ...values]: Arguments): string {
  return asText(pattern).replace(/%([^a-zA-Z%]*)(.?)/g, (whole, flags: string, verb: string) => {
    if (whole === "%%") return "%";
    if (verb === "d" && /^0\d$/.test(flags)) return String(asNumber(values.shift())).padStart(Number(flags), "0");
    if (flags !== "" || !/[sdvqt]/.test(verb)) fail(`format's ${whole} isn't supported: use %s, %d, %v or %q`);
    return verb === "q" ? JSON.stringify(asText(values.shift())) : asText(values.shift());
  });
}

function range(values: Arguments): number[] {
  const [from = 0, to = 0, step = from > to ? -1 : 1] = (values.length === 1 ? [0, ...values] : values).map(asNumber);
  const length = Math.max(0, Math.ceil((to - from) / step));
  return length <= 1_024
    ? Array.from({ length }, (_, index) => from + index * step)
    : fail("range makes at most 1024 numbers");
}

function jsondecode(text: string): Value {
  const revive = (_key: string, value: Value) =>
    typeof value === "object" && value !== null && !Array.isArray(value) ? new Map(Object.entries(value)) : value;
  try {
    return JSON.parse(text, revive);
  } catch {
    return fail("jsondecode needs JSON");
  }
}

export const FUNCTIONS: Record<string, (values: Arguments, folder: string) => Value> = {
  format,
  range,
  upper: onText((text) => text.toUpperCase()),
  lower: onText((text) => text.toLowerCase()),
  trimspace: onText((text) => text.trim()),
  chomp: onText((text) => text.slice(0, text.split("").findLastIndex((character) => !"\r\n".includes(character)) + 1)),
  strlen: onText((text) => [...text].length),
  basename: onText(basename),
  dirname: onText(dirname),
  abspath: ([path], folder) => resolve(folder, asText(path)),
  base64encode: onText((text) => Buffer.from(text).toString("base64")),
  base64decode: onText((text) => Buffer.from(text, "base64").toString()),
  jsonencode: ([value = null]) => toJson(value),
  jsondecode: onText(jsondecode),
  trimprefix: ([text, part]) =>
    asText(text).startsWith(asText(part)) ? asText(text).slice(asText(part).length) : asText(text),
  trimsuffix: ([text, part]) =>
    asText(text).endsWith(asText(part))
      ? asText(text).slice(0, asText(text).length - asText(part).length)
      : asText(text),
  replace: ([text, old, fresh]) => joined(asText(text).split(asText(old)), asText(fresh)),
  split: ([separator, text]) => asText(text).split(asText(separator)),
  join: ([separator, ...lists]) => joined(lists.flatMap(asList).map(asText), asText(separator)),
  concat: (lists) => lists.flatMap(asList),
  flatten: ([list]) => flatten(asList(list)),
  distinct: ([list]) => distinct(asList(list)),
  compact: ([list]) => asList(list).filter((value) => value !== "" && value !== null),
  sort: ([list]) => asList(list).map(asText).sort(),
  length: ([value]) => pairsOf(value).length,
  element: ([list, index]) =>
    asList(list)[asNumber(index) % asList(list).length] ?? fail("element needs a list with items"),
  contains: ([list, value = null]) => asList(list).map(toJson).includes(toJson(value)),
  keys: ([map]) => pairsOf(asMap(map)).map(([key]) => key),
  values: ([map]) => pairsOf(asMap(map)).map(([, value]) => value),
  lookup: ([map, key, otherwise = null]) => asMap(map).get(asText(key)) ?? otherwise,
  merge: (maps) => new Map(maps.flatMap((map) => (map === null ? [] : [...asMap(map)]))),
  coalesce: (values) => values.find((value) => value !== null) ?? fail("coalesce needs a value that isn't null"),
  min: onNumbers(Math.min),
  max: onNumbers(Math.max),
  abs: ([value]) => Math.abs(asNumber(value)),
  ceil: ([value]) => Math.ceil(asNumber(value)),
  floor: ([value]) => Math.floor(asNumber(value)),
};

export const OPERATORS: Record<string, (a: Value, b: Value) => Value> = {
  add: (a, b) => asNumber(a) + asNumber(b),
  subtract: (a, b) => asNumber(a) - asNumber(b),
  multiply: (a, b) => asNumber(a) * asNumber(b),
  divide: (a, b) => asNumber(a) / (asNumber(b) || fail("divides by zero")),
  modulo: (a, b) => asNumber(a) % (asNumber(b) || fail("divides by zero")),
  negate: (a) => -asNumber(a),
  equal: (a, b) => toJson(a) === toJson(b),
  notEqual: (a, b) => toJson(a) !== toJson(b),
  lessThan: (a, b) => asNumber(a) < asNumber(b),
  lessThanOrEqual: (a, b) => asNumber(a) <= asNumber(b),
  greaterThan: (a, b) => asNumber(a) > asNumber(b),
  greaterThanOrEqual: (a, b) => asNumber(a) >= asNumber(b),
  logicalAnd: (a, b) => asBoolean(a) && asBoolean(b),
  logicalOr: (a, b) => asBoolean(a) || asBoolean(b),
  logicalNot: (a) => !asBoolean(a),
};
