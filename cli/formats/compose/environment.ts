import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Field, KeyHandlers } from "../reader/field.ts";
import { readElsewhere } from "../reader/key-handlers.ts";
import { readSideFile } from "../reader/source.ts";
import { readDotenv } from "./dotenv.ts";
import { asMap } from "./merge.ts";
import { type Context, readKeys } from "./project.ts";
import { swarmTemplate } from "./templates.ts";

/** Compose reads an unquoted `1.10` as a number, and passes on `1.1`. */
export function valueText(field: Field): string {
  if (field.data === null) return "";
  const written = field.text();
  if (typeof field.data === "number" && !(Math.abs(field.data) <= Number.MAX_SAFE_INTEGER)) return written;
  const read = String(field.data);
  if (read !== written) field.note(`${written} reads as ${read}, as in Compose: quote it to keep it as written`);
  return read;
}

export function environmentHandlers(context: Context): KeyHandlers {
  const { draft, lookup } = context;
  const fromFiles = new Map<string, string>();
  const set = (name: string, field: Field, value: string) =>
    draft.put(field, { env: { [name]: swarmTemplate(context, field, value) } });

  function readFile(entry: Field): void {
    if (entry.isMap) readKeys(entry, { path: readElsewhere, required: readElsewhere, format: readElsewhere });
    const path = entry.isMap ? entry.need("path") : entry;
    if (entry.get("required")?.boolean() === false && !existsSync(resolve(path.origin.folder, path.text()))) return;
    const raw = entry.get("format")?.oneOf("raw") !== undefined;
    for (const [name, field] of readDotenv(readSideFile(path), (name) => lookup(name) ?? fromFiles.get(name), {
      raw,
    })) {
      fromFiles.set(name, field.text());
      field.attempt(() => set(name, field, field.text()));
    }
  }

  return {
    env_file: (files) => files.with(files.oneOrMore()).each(readFile),
    environment: (variables) =>
      asMap(variables).eachEntry((name, field) => {
        const value = field.data === null ? lookup(name) : valueText(field);
        if (value !== undefined) return set(name, field, value);
        field.note(`${name} isn't set in this shell, so the task doesn't get it`);
        delete draft.spec.env?.[name];
      }),
  };
}
