import * as z from "zod";
import { LIMITS } from "./limits.ts";

const NAME_RULE = "must start with a letter or digit, and hold only letters, digits, '_', '.' and '-'";
const nameOf = (maxLength: number) =>
  z
    .string()
    .max(maxLength)
    .regex(/^[a-zA-Z0-9][a-zA-Z0-9_.-]*$/, NAME_RULE);

/** Of a cluster, node, service or token. Safe as it stands in a URL, a file name or a terminal. */
export const Name = nameOf(LIMITS.nameLength);
export const VolumeName = nameOf(LIMITS.keyLength);

export const Id = z.string().regex(/^[a-z0-9]{1,64}$/, "must be an id: lower-case letters and digits");

export const Timestamp = z.iso.datetime();

/** Free text. No operating system can pass a NUL to a program. */
export const text = (maxLength: number) =>
  z
    .string()
    .max(maxLength)
    .refine((value) => !value.includes("\0"), "must not hold a NUL character");

export function dictionary(key: z.ZodString, value: z.ZodString, maxEntries: number) {
  return z
    .record(key, value)
    .refine((entries) => Object.keys(entries).length <= maxEntries, `must have at most ${maxEntries} entries`);
}

export const LabelKey = z
  .string()
  .max(LIMITS.keyLength)
  .regex(/^[a-zA-Z0-9][\w./:@[\]-]*$/, "must start with a letter or digit, and hold no spaces or '='");

export const Labels = dictionary(LabelKey, text(LIMITS.labelValueLength), LIMITS.labels);
export type Labels = z.infer<typeof Labels>;

/**
 * Text from users and nodes, made safe for a terminal: control characters, which could move the
 * cursor or forge a line, and direction overrides are spelled out.
 */
export function printable(value: string): string {
  return value.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (character) =>
    character === "\n" ? "\\n" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
