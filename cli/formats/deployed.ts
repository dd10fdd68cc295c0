// What a reading needs to know of the cluster, so that a data folder stays the volume that it has become.

import type { MusterClient } from "../../client/index.ts";
import { absent } from "../connection/absent.ts";
import type { Deployed } from "./reader/stack-draft.ts";

export const deployedServices = async (client: MusterClient, stack: string): Promise<Deployed["services"]> =>
  (await client.getStack(stack).catch(absent))?.services.map(({ spec }) => spec) ?? [];

export async function deployedIn(client: MusterClient, name: string): Promise<Deployed> {
  const [services, volumes] = await Promise.all([deployedServices(client, name), client.listVolumes().catch(absent)]);
  return { services, volumes: volumes?.map(({ name }) => name) ?? [] };
}
