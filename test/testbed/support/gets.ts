import { spawn } from "node:child_process";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import type { Host } from "./host.ts";

const CLIENT = resolve("test/testbed/support/get-client.mjs");

export interface Gets {
  sent: number;
  /** How often each body came back. */
  answers: Record<string, number>;
  failures: string[];
  slowestMs: number;
}

export interface Load {
  from: Host;
  url: string;
  to: Host[];
  perSecond: number;
  /** The file with the root to trust. */
  root?: string;
}

/** How steady GETs fare while `work` is done. None is tried twice, and one that takes over ten seconds has failed. */
export async function getsDuring(
  { from, url, to, perSecond, root = "" }: Load,
  work: () => Promise<unknown>,
): Promise<Gets> {
  const [program, ...prefix] = from.prefix;
  const args = [process.execPath, CLIENT, url, `${perSecond}`, root, ...to.map(({ address }) => address)];
  const client = spawn(program, [...prefix, ...args], { stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface({ input: client.stdout })[Symbol.asyncIterator]();
  try {
    await lines.next();
    await work();
  } finally {
    client.stdin.end();
  }
  return JSON.parse((await lines.next()).value);
}
