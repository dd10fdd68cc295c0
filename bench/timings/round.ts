import { setTimeout as sleep } from "node:timers/promises";
import type { Host } from "../../test/testbed/support/host.ts";
import { WEB } from "../../test/testbed/support/testbed.ts";
import type { Contender } from "./contender.ts";

const POLL_MS = 15;
const PATIENCE_MS = 120_000;

export const MEASURES = {
  deploy: "Deploy → running on two nodes",
  crash: "Crash → running",
  join: "Join → running",
  cutOff: "Cut off → down",
};

/** In seconds. */
export type Round = Record<keyof typeof MEASURES, number>;

/** Each round has a service of its own, so that no restart is slowed by the backoff from an earlier one. */
export async function playRound(contender: Contender, service: string, members: Host[], joiner: Host): Promise<Round> {
  const deploy = await time(
    () => contender.deploy(service, WEB),
    () => each(members, 1),
  );

  const [victim = joiner] = members;
  const [id = ""] = await victim.running();
  const { Pid } = (await victim.inspect(id)).State;
  const crash = await time(
    () => process.kill(Pid, "SIGKILL"),
    () => runsAnotherThan(victim, Pid),
  );

  const join = await time(
    () => contender.join(joiner),
    () => each([joiner], 1),
  );

  const cutOff = await time(joiner.cut, () => contender.isDown(joiner));

  await joiner.heal();
  await contender.leave(joiner);
  await contender.undeploy(service);
  await until(() => each([...members, joiner], 0));
  return { deploy, crash, join, cutOff };
}

/** Whether the engine of each host says that it runs this many containers. */
async function each(hosts: Host[], count: number): Promise<boolean> {
  return (await Promise.all(hosts.map((host) => host.running()))).every((ids) => ids.length === count);
}

async function runsAnotherThan(host: Host, pid: number): Promise<boolean> {
  const [id] = await host.running();
  const state = id === undefined ? undefined : (await host.inspect(id)).State;
  return state?.Running === true && state.Pid !== pid;
}

async function time(act: () => unknown, isDone: () => Promise<boolean>): Promise<number> {
  const began = performance.now();
  const [, ended] = await Promise.all([act(), until(isDone).then(() => performance.now())]);
  return (ended - began) / 1_000;
}

async function until(isDone: () => Promise<boolean>): Promise<void> {
  const deadline = performance.now() + PATIENCE_MS;
  while (!(await isDone())) {
    if (performance.now() > deadline) throw new Error(`gave up waiting for ${isDone}`);
    await sleep(POLL_MS);
  }
}
