// From flat labels to the nested options that they stand for.
import { OPTIONS, type Shape } from "./options.ts";

export type Value = string | number | boolean | Value[] | Options;
export type Options = { [name: string]: Value };

/** Its message quotes keys but no values, which may be secret, or unfit to send to Traefik. */
export class BadLabel extends Error {}

/** One part of a label's key. As in Traefik, case doesn't tell two apart. */
interface Part {
  name: string;
  /** The key as far as this part. */
  path: string;
  value?: string;
  below: Map<string, Part>;
}

/** Traefik reads JSON as YAML, which has no place for these, and marks lists with the last. */
const UNFIT = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff\p{Surrogate}║]/u;
const DURATION = /^(?:-?\d{1,9}|-?(?:(?:\d{1,7}(?:\.\d{1,9})?(?:[nuµm]?s|m))|\d{1,5}(?:\.\d{1,9})?h){1,4})$/;
const isIndex = ({ name }: Part) => name.startsWith("[");

function refuse({ path }: Pick<Part, "path">, problem: string): never {
  throw new BadLabel(`${path} ${problem}`);
}

export function readFlag(path: string, value: string): boolean {
  if (/^(?:1|t|true)$/i.test(value)) return true;
  return /^(?:0|f|false)$/i.test(value) ? false : refuse({ path }, "must be true or false");
}

/** Throws `BadLabel`. Labels outside Traefik's four sections are for its other providers, and are skipped. */
export function readOptions(labels: Record<string, string>): Options {
  const root: Part = { name: "traefik", path: "traefik", below: new Map() };
  for (const key of Object.keys(labels).sort()) {
    if (/^traefik\.(?:http|tcp|udp|tls)\./i.test(key)) plant(root, key, labels[key] ?? "");
  }
  return root.below.size === 0 ? {} : (read(root, OPTIONS) as Options);
}

function plant(root: Part, key: string, value: string): void {
  if (!/^traefik(?:\.[^.[\]]+(?:\[\d{1,3}\])?)+$/i.test(key)) refuse({ path: key }, "isn't a well-formed key");
  if (UNFIT.test(value)) refuse({ path: key }, "holds a character that Traefik can't read");
  let part = root;
  for (const name of key.split(/\.|(?=\[)/).slice(1)) {
    const path = name.startsWith("[") ? part.path + name : `${part.path}.${name}`;
    const next = part.below.get(name.toLowerCase()) ?? { name, path, below: new Map() };
    part.below.set(name.toLowerCase(), next);
    part = next;
  }
  part.value = value;
}

/** Undefined for a switch that is off. */
function read(part: Part, shape: Shape, isEntry = false): Value | undefined {
  switch (shape.kind) {
    case "group":
      return readGroup(part, shape, isEntry);
    case "named":
      if (part.below.size === 0) refuse(part, "needs more after it");
      return collect(part, (entry) => [entry.name, read(entry, shape.of, true)]);
    case "list":
      if (part.below.size > 0) return itemsOf(part).flatMap((item) => read(item, shape.of) ?? []);
      if (shape.of.kind !== "text") refuse(part, "needs an index after it, such as [0]");
      return (part.value ?? "").split(",").flatMap((item) => item.trim() || []);
    case "anything":
      return readAnything(part);
    default:
      if (part.below.size > 0) refuse(part, "takes a value, and nothing after it");
      return readSimple(part, shape.kind, part.value ?? "");
  }
}

function readSimple(part: Part, kind: "text" | "flag" | "integer" | "duration" | "port", value: string): Value {
  switch (kind) {
    case "text":
      return value;
    case "flag":
      return readFlag(part.path, value);
    case "integer":
      return /^[+-]?\d{1,15}$/.test(value) ? Number(value) : refuse(part, "must be a whole number of up to 15 digits");
    case "duration":
      return DURATION.test(value) ? value : refuse(part, "must be a duration, such as 10s");
    case "port":
      return /^\w[\w-]{0,62}$/.test(value) ? value : refuse(part, "must be a port's number or name");
  }
}

function readGroup(
  part: Part,
  { fields, isSwitch }: Extract<Shape, { kind: "group" }>,
  isEntry: boolean,
): Options | undefined {
  if (isSwitch && part.value && !readFlag(part.path, part.value)) return undefined;
  const options = collect(part, (field) => {
    const known = Object.entries(fields).find(([name]) => name.toLowerCase() === field.name.toLowerCase());
    if (!known) refuse(field, `isn't an option: there are ${Object.keys(fields).join(", ")}`);
    return [known[0], read(field, known[1])];
  });
  // Traefik takes an empty router or middleware, but no empty group within one.
  const mayBeEmpty = isSwitch || (isEntry && part.below.size > 0);
  if (!mayBeEmpty && Object.keys(options).length === 0) refuse(part, "needs at least one option that isn't off");
  return options;
}

/** A plugin's options, which only the plugin knows. */
function readAnything(part: Part): Value {
  const parts = [...part.below.values()];
  if (parts.length === 0) return part.value ?? "";
  if (!parts.some(isIndex)) return collect(part, (field) => [field.name, readAnything(field)]);
  const items = itemsOf(part).map(readAnything);
  if (new Set(items.map((item) => typeof item)).size > 1) refuse(part, "mixes values and groups of options");
  return items;
}

function itemsOf(part: Part): Part[] {
  const items = [...part.below.values()];
  if (!items.every(isIndex)) refuse(part, "needs an index after it, such as [0]");
  return items.sort((a, b) => Number(a.name.slice(1, -1)) - Number(b.name.slice(1, -1)));
}

/** Made from entries, never by assignment, so that `__proto__` is a name like any other. */
function collect(part: Part, entryOf: (below: Part) => [string, Value | undefined]): Options {
  const parts = [...part.below.values()];
  if (parts.some(isIndex)) refuse(part, "takes no index");
  return Object.fromEntries(parts.map(entryOf).filter((entry): entry is [string, Value] => entry[1] !== undefined));
}
