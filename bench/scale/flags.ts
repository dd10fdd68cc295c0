import { InvalidArgumentError } from "@commander-js/extra-typings";
import { LIMITS } from "../../schemas/primitives/limits.ts";

/** Enough that the deaths of a few nodes don't engage the brake. */
const MIN_NODES = 20;

/** Smallest first. */
export function sizes(text: string): number[] {
  const numbers = text.split(",").map(Number);
  if (numbers.every((size) => Number.isInteger(size) && size >= MIN_NODES && size <= LIMITS.nodes))
    return numbers.sort((a, b) => a - b);
  throw new InvalidArgumentError(`Expected numbers from ${MIN_NODES} to ${LIMITS.nodes}, with commas between.`);
}

export const listOf = (known: string[]) => (text: string) => {
  const names = text.split(",").filter(Boolean);
  if (names.every((name) => known.includes(name))) return names;
  throw new InvalidArgumentError(`Expected some of ${known.join(", ")}, with commas between.`);
};
