import { createMiddleware } from "hono/factory";
import { DEFAULT_CLUSTER } from "../../../schemas/api/cluster.ts";
import type { Role } from "../../../schemas/api/token.ts";
import { keyringOf } from "../../keys/keyring.ts";
import { type Caller, type Grant, RequestError } from "../../objects/index.ts";
import type { Env } from "./env.ts";
import { verifyToken } from "./tokens.ts";

/** For each kind of access, who has it. `root` is MUSTER_ADMIN_TOKEN. */
const HOLDERS = {
  any: ["root", "admin", "deploy", "read", "join", "node"],
  read: ["root", "admin", "deploy", "read"],
  deploy: ["root", "admin", "deploy"],
  admin: ["root", "admin"],
  root: ["root"],
  join: ["root", "admin", "join"],
  node: ["node"],
} satisfies Record<string, (Role | "root")[]>;

export type Access = keyof typeof HOLDERS;

export const describeAccess = (access: Access) =>
  access === "root"
    ? "MUSTER_ADMIN_TOKEN"
    : `the role ${HOLDERS[access].filter((role) => role !== "root").join(" or ")}`;

/** The access `node` admits only signed tokens. */
export const nodeGrantOf = (caller: Caller) => caller.grant as Grant;

export const requireAccess = (access: Access) =>
  createMiddleware<Env>(async (c, next) => {
    const keyring = await keyringOf(c.env);
    const token = /^Bearer +(\S+)$/i.exec(c.req.header("authorization") ?? "")?.[1];
    if (token === undefined)
      throw new RequestError("unauthorized", "a token is required, as Authorization: Bearer TOKEN");
    const { grant, keyId } = await verifyToken(keyring, token);

    const cluster = c.req.param("cluster") ?? grant?.cluster ?? DEFAULT_CLUSTER;
    if (grant && grant.cluster !== cluster) {
      throw new RequestError("forbidden", `the token opens only cluster ${grant.cluster}`);
    }
    const holders: string[] = HOLDERS[access];
    if (!holders.includes(grant?.role ?? "root")) {
      const held = grant ? `the token's role is ${grant.role}` : "the token is MUSTER_ADMIN_TOKEN";
      throw new RequestError("forbidden", `this needs ${describeAccess(access)}, and ${held}`);
    }
    c.set("keyring", keyring);
    c.set("caller", { cluster, grant });
    c.set("keyId", keyId);
    await next();
  });
