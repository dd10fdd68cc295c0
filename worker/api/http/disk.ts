import type { MiddlewareHandler } from "hono";
import { RequestError } from "../../objects/index.ts";

export interface DiskBinding {
  /** Only under `muster server`, which answers 507 while its data folder has no room. */
  DISK?: Fetcher;
}

/** Asks the server, and so wakes no object. */
export async function diskProblem({ DISK }: DiskBinding): Promise<RequestError | undefined> {
  const answer = await DISK?.fetch("http://disk/").catch(() => undefined);
  if (answer?.status !== 507) return undefined;
  const remedy = "free some space where `muster server` keeps its data, and it goes on by itself";
  return new RequestError("unavailable", `the control plane's disk is full: ${remedy}`);
}

/** With no room, the runtime may store a change and then fail its answer. Refusing first leaves no doubt. */
export const requireRoom: MiddlewareHandler<{ Bindings: DiskBinding }> = async (c, next) => {
  const problem = await diskProblem(c.env);
  if (problem) throw problem;
  await next();
};
