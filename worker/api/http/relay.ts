// The free plan gives a Worker 10 ms of CPU for a request, and an object 30 s. So once the Worker has checked a token,
// the cluster's object runs the same route: it validates, encrypts and pages, and the Worker passes bytes along.
import { createMiddleware } from "hono/factory";
import { Name } from "../../../schemas/primitives/text.ts";
import { secretsOf } from "../../keys/keyring.ts";
import { clusterObject, isHosted, lacksMethod } from "../../objects/index.ts";
import type { Env } from "./env.ts";

interface RelayOptions {
  /** No other route has limited its body, so that isn't read. */
  takesBody: boolean;
  /** The Worker keeps a request whose body is shorter. */
  fromBodyBytes: number;
}

export const relayToObject = ({ takesBody, fromBodyBytes }: RelayOptions) =>
  createMiddleware<Env>(async (c, next) => {
    const cluster = Name.safeParse(c.req.param("cluster")).data;
    // Under `muster server` they share a thread, and have no such limit.
    if (cluster === undefined || c.env.inObject || !isHosted(c.env)) return next();
    if (Number(c.req.header("content-length") ?? Infinity) < fromBodyBytes) return next();

    // Read whole, so that a slow sender doesn't keep the object awake.
    const body = takesBody ? await c.req.arrayBuffer() : null;
    if ((body?.byteLength ?? 0) < fromBodyBytes) return next();
    const { url, method, headers } = c.req.raw;
    try {
      const request = { url, method, headers: [...headers], body };
      return await clusterObject(c.env, cluster).serve({ cluster, secrets: secretsOf(c.env), request });
    } catch (error) {
      if (lacksMethod(error)) return next();
      throw error;
    }
  });
