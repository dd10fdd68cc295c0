// Quantities as Docker and Nomad write them.
import { parseBytes } from "../../../schemas/primitives/bytes.ts";
import { formatDuration } from "../../../schemas/primitives/milliseconds.ts";
import type { Field } from "./field.ts";

const UNIT_MS: Record<string, number> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  ms: 1,
  s: 1e3,
  m: 6e4,
  h: 36e5,
  d: 864e5,
  w: 6048e5,
};
const PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h|d|w)/g;

export function duration(field: Field): string {
  const text = field.text();
  if (text !== "0" && (text === "" || text.length > 64 || text.replace(PART, "") !== "")) {
    field.refuse("must be a duration with a unit, such as 500ms, 10s or 1m30s");
  }
  const parts = [...text.matchAll(PART)].map(([, amount, unit = ""]) => Number(amount) * (UNIT_MS[unit] ?? 0));
  return formatDuration(parts.reduce((sum, ms) => sum + ms, 0));
}

/** For a setting where zero asks for the default. */
export function positiveDuration(field: Field): string | undefined {
  const text = duration(field);
  return text === "0s" ? undefined : text;
}

/** `subject` says which part of the field is meant, where it has several. */
export function bytes(field: Field, subject = ""): number {
  if (typeof field.data === "number") return field.integer();
  const why = field.text().endsWith("%") ? "percentages aren't supported, so give a size" : "must be a size";
  return parseBytes(field.text()) ?? field.refuse(`${subject}${why}, such as 512M or 2G`);
}

export function octal(field: Field, text = field.text(), subject = ""): number {
  const digits = /^(?:0o?)?([0-7]{1,4})$/.exec(text)?.[1];
  return digits ? Number.parseInt(digits, 8) : field.refuse(`${subject}must be an octal mode, such as 0440`);
}
