import { describe, expect, it } from "vitest";

/** A suite that is skipped, with a line that says why, when something is missing. With MUSTER_REQUIRE_ALL=1 it fails. */
export function describeUnless(missing: string | false | undefined, title: string, define: () => void): void {
  if (!missing) {
    describe(title, define);
  } else if (process.env.MUSTER_REQUIRE_ALL === "1") {
    it(title, () => expect.fail(`MUSTER_REQUIRE_ALL is set, and this needs ${missing}`));
  } else {
    process.stderr.write(`Skipping "${title}": it needs ${missing}\n`);
    it.skip(title);
  }
}
