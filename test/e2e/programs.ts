import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, it } from "vitest";

const isInstalled = (program: string) =>
  (process.env.PATH ?? "").split(delimiter).some((folder) => existsSync(join(folder, program)));

/** A test that needs other programs. Without them it is skipped, or with MUSTER_REQUIRE_ALL=1 it fails. */
export function itWith(programs: string[], title: string, test: () => Promise<void>): void {
  const missing = programs.filter((program) => !isInstalled(program)).join(", ");
  if (missing === "") {
    it(title, test);
  } else if (process.env.MUSTER_REQUIRE_ALL === "1") {
    it(title, () => expect.fail(`MUSTER_REQUIRE_ALL is set, and this needs ${missing}`));
  } else {
    process.stderr.write(`Skipping "${title}": it needs ${missing}\n`);
    it.skip(title);
  }
}
