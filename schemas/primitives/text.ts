import * as z from "zod";
import { LIMITS } from "./limits.ts";

export { printable } from "./printable.ts";

const NAME_RULE = "must start with a letter or digit, and hold only letters, digits, '_', '.' and '-'";
const nameOf = (maxLength: number) =>
  z
    .string()
    .max(maxLength)
    .regex(/^[a-zA-Z0-9][a-zA-Z0-9_.-]*$/, NAME_RULE);

/** Of a cluster, node, service or token. Safe as it stands in a URL, a file name or a terminal. */
export const Name = nameOf(LIMITS.nameLength);
/** Of a volume, secret, config, network or slot. */
export const LongName = nameOf(LIMITS.keyLength);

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

export const Labels = dictionary(LabelKey, text(LIMITS.labelValueLength), LIMITS.labels).refine(
  (labels) => JSON.stringify(labels).length <= LIMITS.labelsLength,
  `must be at most ${LIMITS.labelsLength} characters in all`,
);
export type Labels = z.infer<typeof Labels>;
