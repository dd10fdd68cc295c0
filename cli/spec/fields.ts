import { expected, pair } from "../values.ts";

/** A field is bare, or in double quotes, which let it hold a comma. */
const FIELD = /(?:"((?:[^"]|"")*)"|([^,"][^,]*))(?:,|$)/gy;

/**
 * Reads Docker's long syntax, `key=value,key=value`. `spellings` lists each field with its other
 * names. A bare key has the value "true".
 */
export function readFields<Field extends string>(text: string, spellings: Record<Field, string[]>) {
  const matches = [...text.matchAll(FIELD)];
  if (matches.map(([whole]) => whole).join("") !== text) expected("KEY=VALUE fields with commas between them");

  const known = Object.keys(spellings) as Field[];
  const fields: Partial<Record<Field, string>> = {};
  for (const [, quoted, bare = ""] of matches) {
    const [key, value = "true"] = pair(quoted?.replaceAll('""', '"') ?? bare);
    const field = known.find((name) => [name, ...spellings[name]].includes(key.toLowerCase()));
    fields[field ?? expected(`only the fields ${known.join(", ")}, not ${key}`)] = value;
  }
  return fields;
}
