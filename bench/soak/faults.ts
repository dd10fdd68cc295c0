import { setTimeout as sleep } from "node:timers/promises";
import type { Agent } from "../../test/testbed/support/agent.ts";
import type { Cluster } from "../../test/testbed/support/cluster.ts";
import type { Dice } from "./dice.ts";

export interface Fault {
  name: string;
  /** What is broken until `repair`. No other fault touches it meanwhile. */
  breaks?: string;
  /** It kills a process of Muster's, whose memory then starts afresh. */
  resetsMemory?: boolean;
  strike(draw: number): Promise<unknown>;
  repair?(): unknown;
}

export function faultsOf({ agents, controlPlane, muster }: Cluster): Fault[] {
  // The control plane may be dead just then, and an operator would try again later.
  const operate = (...args: string[]) => muster("service", ...args).catch(() => undefined);
  return [
    ...agents.flatMap(hostFaults),
    {
      name: "kill the server",
      breaks: "the server",
      resetsMemory: true,
      strike: () => controlPlane.kill(),
      repair: () => controlPlane.start(),
    },
    { name: "scale a service", strike: (draw) => operate("scale", "--detach", `replicated=${1 + (draw % 6)}`) },
    { name: "restart a service", strike: () => operate("restart", "--detach", "global") },
  ];
}

function hostFaults(agent: Agent): Fault[] {
  const { host } = agent;
  // The engine may be away, and the container may go by itself first.
  const onContainer = (command: string[]) => async (draw: number) => {
    const ids = await host.running().catch(() => []);
    const id = ids[draw % ids.length];
    if (id) await host.docker(...command, id).catch(() => undefined);
  };
  const engine = { breaks: `${host.name}'s engine`, repair: host.startEngine };
  return [
    { name: `kill a container on ${host.name}`, strike: onContainer(["kill"]) },
    { name: `remove a container on ${host.name}`, strike: onContainer(["rm", "--force"]) },
    { name: `cut ${host.name} off`, breaks: `${host.name}'s link`, strike: host.cut, repair: host.heal },
    { name: `stop ${host.name}'s engine`, strike: host.stopEngine, ...engine },
    { name: `kill ${host.name}'s engine`, strike: host.killEngine, ...engine },
    {
      name: `kill ${host.name}'s agent`,
      breaks: `${host.name}'s agent`,
      resetsMemory: true,
      async strike() {
        if (!agent.isRunning) throw new Error(`${host.name}'s agent ended by itself:\n${agent.output}`);
        await agent.kill();
      },
      repair: () => agent.start(),
    },
  ];
}

/** Strikes every second or two until the time is up, letting faults overlap, and then repairs everything. */
export async function inflict(faults: Fault[], dice: Dice, durationMs: number): Promise<void> {
  const endsAt = performance.now() + durationMs;
  const log = (what: string) => console.log(`${new Date().toISOString()}  ${what}`);
  const open = new Map<Fault, number>();
  const repair = async (fault: Fault) => {
    log(`repair ${fault.breaks}`);
    await fault.repair?.();
    open.delete(fault);
  };

  for (let step = 0; performance.now() < endsAt; step++) {
    for (const [fault, dueStep] of open) if (dueStep <= step) await repair(fault);
    const broken = [...open.keys()].map(({ breaks }) => breaks);
    const fault = dice.pick(faults.filter(({ breaks }) => !broken.includes(breaks)));
    log(fault.name);
    await fault.strike(dice.between(0, 1_000));
    if (fault.breaks) open.set(fault, step + dice.between(1, 6));
    await sleep(dice.between(200, 2_500));
  }
  for (const fault of open.keys()) await repair(fault);
}
