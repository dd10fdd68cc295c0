// The fates that need no code of their own. `Draft.take` makes the one that carries a key over.
import type { Fate, Fates, Field } from "./field.ts";

export const noted =
  (why: string): Fate =>
  (field) =>
    field.note(`has no effect: ${why}`);

export const refused =
  (remedy: string): Fate =>
  (field) =>
    field.refuse(`isn't supported: ${remedy}`);

/** The code around the table reads this key. */
export const readElsewhere: Fate = () => {};

const isEmpty = (field: Field) =>
  field.data === false || field.data === "" || (typeof field.data === "object" && [...field.walk()].length === 1);

/** For a key that asks for nothing when it is false, empty, or one of `defaults`. */
export const unlessDefault =
  (fate: Fate, ...defaults: (string | number)[]): Fate =>
  (field) => {
    if (!isEmpty(field) && !defaults.some((value) => value === field.data)) fate(field);
  };

/** One fate for several keys, which spaces separate. */
export const all = (names: string, fate: Fate): Fates =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, fate]));
