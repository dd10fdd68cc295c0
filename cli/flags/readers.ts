// Readers for what people type after a flag. They check form; ranges and rules are the control plane's to judge.
import { InvalidArgumentError } from "@commander-js/extra-typings";
import { split } from "shlex";
import { parseBytes } from "../../schemas/primitives/bytes.ts";
import { parseDuration } from "../../schemas/primitives/milliseconds.ts";

export type Reader<T> = (text: string) => T;

/** Commander puts the flag and its value before this sentence. */
export function expected(what: string): never {
  throw new InvalidArgumentError(`Expected ${what}.`);
}

export const verbatim: Reader<string> = (text) => text;

export const count: Reader<number> = (text) => (/^\d{1,15}$/.test(text) ? Number(text) : expected("a whole number"));

export const cpus: Reader<number> = (text) =>
  /^(?:\d+\.?\d*|\.\d+)$/.test(text) ? Number(text) : expected("a number of CPUs, such as 0.5");

export const bytes: Reader<number> = (text) => parseBytes(text) ?? expected("a size, such as 512M or 2GiB");

export const fileMode: Reader<number> = (text) =>
  /^0?[0-7]{1,4}$/.test(text) ? Number.parseInt(text, 8) : expected("an octal mode, such as 0440");

export const truth: Reader<boolean> = (text) => ["true", "1"].includes(oneOf("true", "false", "1", "0")(text));

/** A time, or a duration that stands for that long ago. What time it is now is known only once connected. */
export const pastTime: Reader<(now: number) => string> = (text) => {
  const agoMs = parseDuration(text);
  if (agoMs !== undefined) return (now) => new Date(Math.max(0, now - agoMs)).toISOString();
  const ms = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text) : Number.NaN;
  if (Number.isNaN(ms)) expected("a duration such as 10m, or a time such as 2030-01-31T12:00:00Z");
  return () => new Date(ms).toISOString();
};

export const duration: Reader<string> = (text) =>
  parseDuration(text) === undefined ? expected("a duration with a unit, such as 500ms, 10s or 1h30m") : text;

export const words: Reader<string[]> = (text) => {
  try {
    return split(text);
  } catch {
    return expected("words as a shell would read them, with every quote closed");
  }
};

export function oneOf<const Choice extends string>(...choices: Choice[]): Reader<Choice> {
  return (text) => choices.find((choice) => choice === text) ?? expected(`one of ${choices.join(", ")}`);
}

/** `KEY=VALUE`, or a bare `KEY`, whose value is `undefined`. */
export const pair: Reader<[key: string, value: string | undefined]> = (text) => {
  const [, key, value] = /^([^=]+)(?:=(.*))?$/s.exec(text) ?? [];
  return key === undefined ? expected("KEY=VALUE") : [key, value];
};

export const label: Reader<[key: string, value: string]> = (text) => {
  const [key, value = ""] = pair(text);
  return [key, value];
};

/** For a flag that may be given many times. */
export function repeated<T>(read: Reader<T>) {
  return (text: string, earlier: T[] = []): T[] => [...earlier, read(text)];
}
