import type { Context } from "hono";
import { clusterObject, type Input, type Operation, type Output, type Result } from "../../objects/index.ts";
import { despiteFullDisk } from "./disk.ts";
import type { Env } from "./env.ts";
import { unwrap } from "./errors.ts";

type Request = Pick<Context<Env>, "env" | "var">;

export const objectOf = (c: Request) => clusterObject(c.env, c.var.caller.cluster);

export async function attempt<O extends Operation>(c: Request, cluster: string, operation: O, input?: Input<O>) {
  const result: unknown = await despiteFullDisk<unknown>(c, () =>
    clusterObject(c.env, cluster).call({ ...c.var.caller, cluster }, operation, input),
  );
  // A stub's types lose the tie between an operation and its output.
  return result as Result<Output<O>>;
}

/** Has the caller's cluster run an operation. */
export async function forward<O extends Operation>(
  c: Request,
  operation: O,
  ...[input]: Input<O> extends undefined ? [] : [Input<O>]
): Promise<Output<O>> {
  return unwrap(await attempt(c, c.var.caller.cluster, operation, input as Input<O>));
}
