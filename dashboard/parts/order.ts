import { lookOf, type Shown, type Tone } from "./looks.ts";

const URGENCY: Record<Tone, number> = { bad: 2, busy: 1, good: 0, faint: 0 };

export const urgencyOf = (state: Shown) => URGENCY[lookOf(state).tone];

export const isTrouble = (state: Shown) => lookOf(state).tone === "bad";

/** Puts `node-2` before `node-10`. */
export const byName = new Intl.Collator("en", { numeric: true }).compare;

/** A long list is cut short, so what needs attention has to come first. */
export function worstFirst<T>(items: T[], stateOf: (item: T) => Shown, nameOf: (item: T) => string): T[] {
  return items.toSorted((a, b) => urgencyOf(stateOf(b)) - urgencyOf(stateOf(a)) || byName(nameOf(a), nameOf(b)));
}
