import { byName } from "./order.ts";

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

/** Each stack stands where its first service stood, so a list that was worst first stays so. */
export function inStacks<T extends InStack>(services: T[]): Group<T>[] {
  const stacks = [...new Set(services.map(({ stack }) => stack))];
  return stacks.map((stack) => ({
    heading: stack !== null ? `Stack ${stack}` : stacks.length > 1 ? "No stack" : undefined,
    stack,
    rows: services.filter((service) => service.stack === stack),
  }));
}
