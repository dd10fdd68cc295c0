import { spawn } from "node:child_process";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import type { Cluster } from "./cluster.ts";

const CLIENT = resolve("test/testbed/support/steady-client.mjs");

export interface Tally {
  /** How often each body came back. */
  answers: Record<string, number>;
  failures: string[];
  fewestListed: number;
  mostListed: number;
}

/** Sends steady requests to a service from the hub. Resolves with a way to stop, and hear how they went. */
export async function sendTraffic(
  { controlPlane, name }: Cluster,
  service: string,
  refreshMs: number,
): Promise<() => Promise<Tally>> {
  const [program, ...prefix] = controlPlane.testbed.hub.prefix;
  const client = spawn(program, [...prefix, process.execPath, CLIENT, service, `${refreshMs}`], {
    env: { PATH: process.env.PATH, ...controlPlane.envFor(name) },
    stdio: ["pipe", "pipe", "inherit"],
  });
  onTestFinished(() => void client.kill());
  const lines = createInterface({ input: client.stdout })[Symbol.asyncIterator]();
  await lines.next();
  return async () => {
    client.stdin.end();
    return JSON.parse((await lines.next()).value);
  };
}
