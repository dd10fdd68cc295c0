import { ServiceSpec, type ServiceSpecInput } from "../../schemas/spec/service-spec.ts";
import type { SealedValue } from "../../worker/core/services/values.ts";
import type { HostOptions } from "../simulator/world/host.ts";
import type { World, WorldOptions } from "../simulator/world/world.ts";
import { allowForLateNews, aWorld, settle } from "./world.ts";

export const SHOP = "shop.example.com";
export const PORTS = { ports: [{ target: 80 }] };
export const WEB = { name: "web", ...PORTS, domains: [{ host: SHOP }] };

/** A world whose proxies are running. */
export async function anIngress(hosts: (string | HostOptions)[] = ["a"], options?: WorldOptions) {
  const world = await aWorld(hosts, options);
  world.enableIngress();
  await settle(world);
  return world;
}

/** Leaves time for tasks to start, and for an order to end. */
export async function catchUp(world: World): Promise<void> {
  await settle(world);
  await world.advance("4s");
  await allowForLateNews(world);
  await allowForLateNews(world);
}

export async function serve(world: World, spec: ServiceSpecInput = WEB): Promise<void> {
  world.apply(spec);
  await catchUp(world);
}

export function applyStack(
  world: World,
  name: string,
  specs: ServiceSpecInput[],
  { values = [] as SealedValue[], prune = false } = {},
) {
  const services = specs.map((spec) => ServiceSpec.parse({ image: "web:1", ...PORTS, ...spec }));
  return world.call("applyStack", { name, services, values, prune, dryRun: false });
}

export const domains = (world: World) => world.call("getIngress").domains;

/** From the proxies' files: the key that each host serves. */
export const keys = (world: World, host = SHOP) => world.hosts.map(({ proxy }) => proxy.certificateFor(host)?.key);

/** From the engines: where a service's tasks listen. */
export const urlsOf = (world: World, ...services: string[]) =>
  world.hosts
    .flatMap(({ engine, address }) =>
      services.flatMap((name) => engine.running(name)).map(({ hostPorts }) => `http://${address}:${hostPorts[0]}`),
    )
    .sort();

export const ownCertificate = (
  world: World,
  key: string,
  { host = "*.example.com", also = [] as string[], days = 365 } = {},
) => JSON.stringify({ host, also, issuer: "own", expiresAt: world.time.now + days * 86_400_000, key });

/** Runs until the CA has been asked this often in all. */
export async function untilAsked(world: World, times: number): Promise<void> {
  const { time, internet } = world;
  await time.run(7 * 3_600_000, () => internet.requests.length >= times);
  if (internet.requests.length < times) throw new Error(`the CA was asked only ${internet.requests.length} times`);
}
