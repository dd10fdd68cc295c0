import { expected, pair } from "../flags/readers.ts";

/** A field is bare, or in double quotes, which let it hold a comma. */
const FIELD = /(?:"((?:[^"]|"")*)"|([^,"][^,]*))(?:,|$)/gy;

/**
 * Reads Docker's long syntax, `key=value,key=value`. `spellings` lists each field with its other
 * names. A bare key has the value "true".
 */
export function readEntries<Field extends string>(text: string, spellings: Record<Field, string[]>) {
  const matches = [...text.matchAll(FIELD)];
  if (matches.map(([whole]) => whole).join("") !== text) expected("KEY=VALUE fields with commas between them");

  const known = Object.keys(spellings) as Field[];
  return matches.map(([, quoted, bare = ""]): [Field, string] => {
    const [key, value = "true"] = pair(quoted?.replaceAll('""', '"') ?? bare);
    const field = known.find((name) => [name, ...spellings[name]].includes(key.toLowerCase()));
    return [field ?? expected(`only the fields ${known.join(", ")}, not ${key}`), value];
  });
}

/** The last value of each field. */
export function readFields<Field extends string>(text: string, spellings: Record<Field, string[]>) {
  return Object.fromEntries(readEntries(text, spellings)) as Partial<Record<Field, string>>;
}
