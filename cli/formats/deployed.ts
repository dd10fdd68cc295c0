// What a reading needs to know of the cluster, so that a data folder stays the volume that it has become.
import { ApiError, type MusterClient } from "../../client/index.ts";
import type { Deployed } from "./reader/stack-draft.ts";

export async function deployedIn(client: MusterClient, name: string): Promise<Deployed> {
  const absent = (error: unknown) => {
    if (error instanceof ApiError && error.status === 404) return undefined;
    throw error;
  };
  const [stack, volumes] = await Promise.all([client.getStack(name).catch(absent), client.listVolumes().catch(absent)]);
  return { services: stack?.services.map(({ spec }) => spec) ?? [], volumes: volumes?.map(({ name }) => name) ?? [] };
}
