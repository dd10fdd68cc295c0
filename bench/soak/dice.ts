import { createHash } from "node:crypto";

/** Draws that a seed repeats. */
export class Dice {
  #draws = 0;

  constructor(readonly seed: string) {}

  /** A whole number from `least` to `most`, both included. */
  between(least: number, most: number): number {
    const draw = createHash("sha256")
      .update(`${this.seed}/${this.#draws++}`)
      .digest()
      .readUInt32BE();
    return least + (draw % (most - least + 1));
  }

  pick<T>(choices: T[]): T {
    return choices[this.between(0, choices.length - 1)] as T;
  }
}
