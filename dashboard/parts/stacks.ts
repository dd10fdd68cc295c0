import type { Shown } from "./looks.ts";
import { byName, isTrouble } from "./order.ts";

interface InStack {
  name: string;
  stack: string | null;
}

/** Services without a stack come last. */
export const byStackAndName = (a: InStack, b: InStack) =>
  Number(a.stack === null) - Number(b.stack === null) || byName(a.stack ?? "", b.stack ?? "") || byName(a.name, b.name);

export interface Group<T> {
  /** Undefined where a heading would tell nothing apart. */
  heading: string | undefined;
  /** The stack that the heading leads to. */
  stack?: string | null;
  rows: T[];
}

/** Trouble comes first, whatever its stack. Each stack then stands where its first service stood. */
export function inStacks<T extends InStack>(services: T[], worstOf: (service: T) => Shown): Group<T>[] {
  const troubled = services.filter((service) => isTrouble(worstOf(service)));
  const others = services.filter((service) => !isTrouble(worstOf(service)));
  const hasStacks = services.some(({ stack }) => stack !== null);
  const groups = [...new Set(others.map(({ stack }) => stack))].map((stack) => ({
    heading: stack === null ? "No stack" : `Stack ${stack}`,
    stack,
    rows: others.filter((service) => service.stack === stack),
  }));
  if (!hasStacks) return [{ heading: undefined, rows: [...troubled, ...others] }];
  return troubled.length > 0 ? [{ heading: "In trouble", rows: troubled }, ...groups] : groups;
}
