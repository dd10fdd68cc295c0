import { afterAll, beforeAll, expect } from "vitest";
import { describeUnless } from "../../support/requirements.ts";
import { lacking, Testbed } from "./testbed.ts";

interface Needs {
  /** Unique among the test files. */
  label: string;
  hosts: number;
  programs?: string[];
}

/** A suite that shares one testbed. */
export function describeOnTestbed(title: string, needs: Needs, define: (testbed: Testbed) => void): void {
  describeUnless(lacking(...(needs.programs ?? [])), title, () => {
    const testbed = new Testbed(needs.label, needs.hosts);
    beforeAll(() => testbed.up());
    afterAll(() => testbed.down());
    define(testbed);
  });
}

/** `expect`, tried until it holds. */
export const eventually = <T>(read: () => T | Promise<T>) => expect.poll(read, { timeout: 30_000, interval: 100 });
