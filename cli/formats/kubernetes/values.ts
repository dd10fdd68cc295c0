// ConfigMaps and Secrets. Each key becomes a config or secret of its own, named OBJECT_KEY.
import type { ValueKind } from "../../../schemas/spec/parts.ts";
import type { Field } from "../reader/field.ts";
import { all, noted, readElsewhere } from "../reader/key-handlers.ts";
import { suggestion } from "../reader/nearest.ts";
import { type Manifests, nameOf } from "./context.ts";

export const OBJECT_OF = { config: "ConfigMap", secret: "Secret" } as const;

export function readValueObject({ stack, values }: Manifests, kind: ValueKind, object: Field): void {
  const name = nameOf(object);
  const contents = new Map<string, Buffer>();
  if (values[kind].has(name)) object.refuse(`another ${OBJECT_OF[kind]} is named ${name} too: rename one`);
  values[kind].set(name, contents);

  const keys = (encoding: "utf8" | "base64") => (map: Field) =>
    map.eachEntry((key, field) => {
      const text = field.data === null ? "" : field.text();
      const packed = text.replace(/\s/g, "");
      if (encoding === "base64" && (packed.length % 4 !== 0 || !/^[A-Za-z0-9+/]*={0,2}$/.test(packed))) {
        field.object(`must be base64: put plain text under ${kind === "secret" ? "stringData" : "data"}`);
      }
      contents.set(key, Buffer.from(text, encoding));
    });
  object.read({
    ...all("apiVersion kind metadata", readElsewhere),
    immutable: noted("new content makes a new version"),
    ...(kind === "secret"
      ? { type: readElsewhere, data: keys("base64"), stringData: keys("utf8") }
      : { data: keys("utf8"), binaryData: keys("base64") }),
  });
  for (const [key, content] of contents) object.attempt(() => stack.addValue(object, kind, `${name}_${key}`, content));
}

const LEFT_OUT = "is left out";

/** The name of one key's value, or undefined if it is optional and absent. `ifAbsent` says what comes of that. */
export function valueName(
  { values }: Manifests,
  kind: ValueKind,
  reference: Field,
  name: string,
  key: string,
  ifAbsent = LEFT_OUT,
) {
  const contents = values[kind].get(name);
  if (contents?.has(key)) return `${name}_${key}`;
  if (reference.get("optional")?.boolean())
    return void reference.note(`${ifAbsent}: it is optional, and the files have no ${key} in ${name}`);
  if (contents) reference.refuse(`${name} has no key ${key}: ${suggestion(key, contents.keys(), "add it")}`);
  reference.note(
    `the ${OBJECT_OF[kind]} ${name} isn't in these files: add its file, or first run "muster ${kind} create ${name}_${key} FILE"`,
  );
  return `${name}_${key}`;
}

export function keysOf(
  { values }: Manifests,
  kind: ValueKind,
  reference: Field,
  name: string,
  ifAbsent = LEFT_OUT,
): string[] {
  const contents = values[kind].get(name);
  if (contents) return [...contents.keys()];
  const absence = `the ${OBJECT_OF[kind]} ${name} isn't in these files`;
  if (!reference.get("optional")?.boolean())
    reference.refuse(`${absence}, so its keys are unknown: give its file too, or list the keys`);
  reference.note(`${ifAbsent}: it is optional, and ${absence}`);
  return [];
}
