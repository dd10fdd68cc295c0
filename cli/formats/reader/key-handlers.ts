// The handlers that need no code of their own. `Draft.take` makes the one that carries a key over.
import type { Field, KeyHandler, KeyHandlers } from "./field.ts";

export const noted =
  (why: string): KeyHandler =>
  (field) =>
    field.note(`has no effect: ${why}`);

export const refused =
  (remedy: string): KeyHandler =>
  (field) =>
    field.refuse(`isn't supported: ${remedy}`);

/** The code around the table reads this key. */
export const readElsewhere: KeyHandler = () => {};

const isEmpty = (field: Field) =>
  field.data === false || field.data === "" || (typeof field.data === "object" && [...field.walk()].length === 1);

/** For a key that asks for nothing when it is false, empty, or one of `defaults`. */
export const unlessDefault =
  (handler: KeyHandler, ...defaults: (string | number)[]): KeyHandler =>
  (field) => {
    if (!isEmpty(field) && !defaults.some((value) => value === field.data)) handler(field);
  };

/** One handler for several keys, which spaces separate. */
export const all = (names: string, handler: KeyHandler): KeyHandlers =>
  Object.fromEntries(names.split(/\s+/).map((name) => [name, handler]));
