// The kinds of flag that a spec has. Each reads its value into an edit, so create and update share one table.
import { type CommandUnknownOpts, Option } from "@commander-js/extra-typings";
import type { ServiceSpecInput as Spec } from "../../schemas/spec/service-spec.ts";
import type { Reader } from "../flags/readers.ts";

export type Edit = (spec: Spec) => Spec;

type Partly<T> = T extends unknown[] ? T : { [Field in keyof T]?: Partly<T[Field]> | undefined };

/** Some of a spec. Whether the result is whole is for the control plane to say. */
export type Patch = Partly<Spec>;

type Verb = "create" | "update";

export interface SpecFlag {
  /** Left out where both commands have it. */
  only?: Verb;
  usage: string;
  help: string;
  read: Reader<Edit>;
}

/** Flags by their heading in the help. Edits are made in this order, wherever they were typed. */
export type SpecFlags = Record<string, SpecFlag[]>;

/** Returns a way to get the edits that were asked for, once the command line is parsed. */
export function addSpecFlags(command: CommandUnknownOpts, table: SpecFlags, verb: Verb): () => Edit[] {
  const edits: Edit[][] = [];
  for (const [heading, flags] of Object.entries(table)) {
    for (const { only = verb, usage, help, read } of flags) {
      if (only !== verb) continue;
      const given: Edit[] = [];
      edits.push(given);
      command.addOption(new Option(usage, help).helpGroup(`${heading}:`).argParser((text) => given.push(read(text))));
    }
  }
  return () => edits.flat();
}

export const applyEdits = (spec: Spec, edits: Edit[]): Spec => edits.reduce((edited, edit) => edit(edited), spec);

/** A flag that sets one value. `patch` says where; `undefined` in it restores the default. */
export function setting<T>(usage: string, help: string, read: Reader<T>, patch: (value: T) => Patch): SpecFlag {
  return {
    usage,
    help,
    read(text) {
      const change = patch(read(text));
      return (spec) => merge(spec, change);
    },
  };
}

/** A flag without a value. As with Docker, `--name=false` undoes it. */
export function toggle(usage: string, help: string, patch: (on: true | undefined) => Patch): SpecFlag[] {
  const name = usage.replace(/^-\w, /, "");
  return [
    setting(usage, help, () => true as const, patch),
    only(
      "update",
      setting(`${name}=false`, `undo ${name}`, () => undefined, patch),
    ),
  ];
}

/** An empty value restores the default. */
export function orEmpty<T>(read: Reader<T>): Reader<T | undefined> {
  return (text) => (text === "" ? undefined : read(text));
}

/** An empty value or a zero restores the default, as with Docker. */
export function orUnset<T>(read: Reader<T>): Reader<T | undefined> {
  return (text) => orEmpty(read)(text) || undefined;
}

export function one<T>(read: Reader<T>): Reader<T[]> {
  return (text) => [read(text)];
}

export function matching<Item, Key>(read: Reader<Key>, matches: (key: Key, item: Item) => boolean) {
  return (text: string) => {
    const key = read(text);
    return (item: Item) => matches(key, item);
  };
}

export const only = (verb: Verb, flag: SpecFlag): SpecFlag => ({ ...flag, only: verb });

type FieldOf<Value> = { [Field in keyof Spec]-?: NonNullable<Spec[Field]> extends Value ? Field : never }[keyof Spec];
type ListField = FieldOf<unknown[]>;
type ItemOf<Field extends ListField> = NonNullable<Spec[Field]>[number];

/** `--name` on create is `--name-add` on update, which has no short forms. */
function adding(usage: string, help: string, onCreate: Reader<Edit>, onUpdate = onCreate): SpecFlag[] {
  return [
    { only: "create", usage, help, read: onCreate },
    { only: "update", usage: usage.replace(/^(?:-\w, )?(\S+)/, "$1-add"), help, read: onUpdate },
  ];
}

/** The flags that put entries in a dictionary, and take them out. */
export function dictionary(field: FieldOf<Record<string, string>>) {
  const put = (entries: [string, string | undefined][]): Edit => {
    return (spec) => merge(spec, { [field]: Object.fromEntries(entries) });
  };
  return {
    add: (usage: string, help: string, read: Reader<[string, string][]>) =>
      adding(usage, help, (text) => put(read(text))),
    load: (usage: string, help: string, read: Reader<[string, string][]>): SpecFlag => ({
      usage,
      help,
      read: (text) => put(read(text)),
    }),
    remove: (usage: string, help: string) => only("update", { usage, help, read: (key) => put([[key, undefined]]) }),
  };
}

/** The flags that put items in a list, and take them out. On update, an item takes the place of one that it `replaces`. */
export function list<Field extends ListField>(
  field: Field,
  replaces: (item: ItemOf<Field>, existing: ItemOf<Field>) => boolean,
) {
  type Item = ItemOf<Field>;
  const editor = <T>(read: Reader<T>, change: (items: Item[], value: T) => Item[]): Reader<Edit> => {
    return (text) => {
      const value = read(text);
      return (spec) => merge(spec, { [field]: change(spec[field] ?? [], value) });
    };
  };
  const put = (items: Item[], item: Item) => {
    const index = items.findIndex((existing) => replaces(item, existing));
    return index === -1 ? [...items, item] : items.with(index, item);
  };
  return {
    add: (usage: string, help: string, read: Reader<Item[]>) =>
      adding(
        usage,
        help,
        editor(read, (items, added) => [...items, ...added]),
        editor(read, (items, added) => added.reduce(put, items)),
      ),
    remove: (usage: string, help: string, read: Reader<(existing: Item) => boolean>) =>
      only("update", { usage, help, read: editor(read, (items, matches) => items.filter((item) => !matches(item))) }),
  };
}

const isRecord = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A deep merge that drops whatever it leaves empty, so that undoing a change gives back the very same spec. */
export function merge<T extends object>(base: T, patch: object): T {
  const fields = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(patch)) {
    const merged: unknown = isRecord(value) ? merge(fields.get(key) ?? {}, value) : value;
    const empty = merged === undefined || (typeof merged === "object" && Object.keys(merged ?? {}).length === 0);
    if (empty) fields.delete(key);
    else fields.set(key, merged);
  }
  return Object.fromEntries(fields) as T;
}
