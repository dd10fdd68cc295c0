import { expect, onTestFinished } from "vitest";
import { enforceSafety } from "../simulator/checks/safety.ts";
import type { HostOptions } from "../simulator/world/host.ts";
import { World, type WorldOptions } from "../simulator/world/world.ts";

export { GIB } from "../simulator/world/host.ts";

const TROUBLE_EVERY_MS = 7_000;

/** In turn, every doorbell is dropped, left half open, and loses a ring. */
function troubleDoorbells(world: World, round = 0): void {
  const { controlPlane, hosts, time } = world;
  const troubles = [
    () => controlPlane.dropSockets(),
    () => hosts.map(({ link }) => link.severSocket()),
    () => hosts.map(({ link }) => Object.assign(link, { ringsToLose: 1 })),
  ];
  time.after(TROUBLE_EVERY_MS, () => {
    troubles[round % troubles.length]?.();
    troubleDoorbells(world, round + 1);
  });
}

/** A doorbell that is half open delays news by up to a heartbeat and a half. With none such, this takes no time. */
export const allowForLateNews = (world: World) => world.advance(process.env.DOORBELLS === "troubled" ? "5s" : "0s");

/** A world whose hosts have joined, under the simulator's checks at every step. */
export async function aWorld(hosts: (string | HostOptions)[], options?: WorldOptions) {
  const world = new World({ hosted: process.env.DOORBELLS === "troubled", ...options });
  onTestFinished(() => world.close());
  enforceSafety(world);
  // Each is a project in vitest.config.ts.
  world.blocksSockets ||= process.env.DOORBELLS === "blocked";
  if (process.env.DOORBELLS === "troubled") troubleDoorbells(world);
  for (const host of hosts) world.addHost(host);
  await world.advance("1s");
  return world;
}

/** Applies the spec, and leaves time for an image to be pulled and for its task to prove itself. */
export async function deploy(world: World, spec: Parameters<World["apply"]>[0]): Promise<void> {
  world.apply(spec);
  await world.advance("4s");
}

/** `["a running", "b lost"]`, with `-` for no node. */
export const states = (world: World, service?: string) =>
  world
    .tasks(service)
    .map(({ node, state }) => `${node ?? "-"} ${state}`)
    .sort();

export const memory = (bytes: number) => ({ resources: { reservations: { memoryBytes: bytes } } });

export const VOLUME = { mounts: [{ type: "volume" as const, source: "data", target: "/data" }] };

/** From the engines: the image of each running container. */
export const images = (world: World) =>
  world.hosts.flatMap(({ engine }) => engine.running().map(({ launch }) => launch.template.image));

/** Runs until no service is converging, calling `onStep` all the way. */
export async function settle(world: World, onStep = () => {}): Promise<void> {
  const converging = () => world.call("listServices", {}).items.find(({ state }) => state === "converging");
  await world.time.run(600_000, () => {
    onStep();
    return !converging();
  });
  expect(converging()).toBeUndefined();
}
