// Secrets and configs. Those that a service uses travel with the stack, unless they are external.

import { posix } from "node:path";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import type { ValueKind, ValueUse } from "../../../schemas/spec/parts.ts";
import type { Field, KeyHandlers } from "../reader/field.ts";
import { all, noted, readElsewhere, refused } from "../reader/key-handlers.ts";
import { readBytes } from "../reader/source.ts";
import { octal } from "../reader/units.ts";
import { unique } from "./merge.ts";
import { type Context, declared, localPath, NAMING, readKeys } from "./project.ts";
import { swarmTemplate } from "./templates.ts";

export const VALUE: KeyHandlers = {
  ...NAMING,
  ...all("file environment content", readElsewhere),
  template_driver: (field) => field.oneOf("golang"),
  labels: noted("Muster puts no labels on secrets and configs"),
  ...all("driver driver_opts", refused('create the secret with "muster secret create", and mark it external')),
};

/** YAML reads `0440` as octal and `440` as decimal, while Compose reads any text as octal. */
export function fileMode(field: Field): number {
  if (typeof field.data !== "number") return octal(field);
  if (/^[1-7][0-7]{2,3}$/.test(field.text()) && field.data > 0o777) {
    field.note(
      `${field.text()} is decimal, and so the mode 0${field.data.toString(8)}: for octal write 0${field.text()}`,
    );
  }
  return field.integer();
}

function contentOf(context: Context, field: Field): Buffer {
  const [file, variable, content] = [field.get("file"), field.get("environment"), field.get("content")];
  if ([file, variable, content].filter(Boolean).length !== 1)
    field.refuse("needs exactly one of file, environment, content and external");
  if (file) return readBytes(localPath(file, file.text()), file, LIMITS.valueBytes);
  const text = variable ? context.lookup(variable.text()) : content?.text();
  return Buffer.from(
    text ?? field.refuse(`the variable ${variable?.text()} isn't set: set it in the shell or in .env`),
  );
}

function rendered(context: Context, field: Field, content: Buffer): Buffer {
  const call = /\{\{-?\s*(?:env|secret|config|if|range|with)\s/.exec(content.toString())?.[0];
  if (call)
    field.refuse(`its template has ${call}…}}, which isn't supported: use only placeholders such as {{.Node.ID}}`);
  return Buffer.from(swarmTemplate(context, field, content.toString()));
}

export function readUse(context: Context, kind: ValueKind, use: Field): ValueUse {
  if (use.isMap) readKeys(use, all("source target uid gid mode", readElsewhere));
  const key = (use.isMap ? use.need("source") : use).text();
  const { field, name, external } = declared(context, `${kind}s`, key, use);
  const expand = field.get("template_driver") ? true : undefined;
  if (external) field.note(`must exist before the stack is applied: muster ${kind} create ${name} FILE`);
  else {
    const content = contentOf(context, field);
    context.stack.addValue(field, kind, name, expand ? rendered(context, field, content) : content);
  }
  const mode = use.get("mode");
  return {
    source: name,
    target: posix.resolve(kind === "secret" ? "/run/secrets" : "/", use.get("target")?.text() || key),
    uid: use.get("uid")?.integer(),
    gid: use.get("gid")?.integer(),
    mode: mode && fileMode(mode),
    expand,
  };
}

export function readValues(context: Context, kind: ValueKind, list: Field): void {
  const uses: [Field, ValueUse][] = [];
  list.each((field) => uses.push([field, readUse(context, kind, field)]));
  for (const [field, use] of unique(uses, ([, { target }]) => target)) {
    context.draft.put(field, kind === "secret" ? { secrets: [use] } : { configs: [use] });
  }
}
