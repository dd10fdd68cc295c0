import { it } from "vitest";
import { notInstalled } from "../support/programs.ts";
import { describeUnless } from "../support/requirements.ts";

/** A test that needs other programs. */
export function itWith(programs: string[], title: string, test: () => Promise<void>): void {
  describeUnless(notInstalled(programs).join(", "), `with ${programs.join(" and ")}`, () => void it(title, test));
}
