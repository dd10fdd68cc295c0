import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { lacking, Testbed } from "./testbed.ts";

interface Needs {
  /** Unique among the test files. */
  label: string;
  hosts: number;
  programs?: string[];
}

/** A suite that shares one testbed. Where none can run it is skipped, or with MUSTER_REQUIRE_ALL=1 it fails. */
export function describeOnTestbed(title: string, needs: Needs, define: (testbed: Testbed) => void): void {
  const missing = lacking(...(needs.programs ?? []));
  if (missing && process.env.MUSTER_REQUIRE_ALL === "1") {
    it(title, () => expect.fail(`MUSTER_REQUIRE_ALL is set, and this needs ${missing}`));
  } else if (missing) {
    process.stderr.write(`Skipping "${title}": it needs ${missing}\n`);
    it.skip(title);
  } else {
    describe(title, () => {
      const testbed = new Testbed(needs.label, needs.hosts);
      beforeAll(() => testbed.up());
      afterAll(() => testbed.down());
      define(testbed);
    });
  }
}

/** `expect`, tried until it holds. */
export const eventually = <T>(read: () => T | Promise<T>) => expect.poll(read, { timeout: 30_000, interval: 100 });
