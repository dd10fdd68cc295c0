import * as z from "zod";
import { duration } from "../primitives/duration.ts";
import { Id, Name, Timestamp } from "../primitives/text.ts";

export const Role = z.enum(["admin", "deploy", "read", "join", "node"]);
export type Role = z.infer<typeof Role>;

/** A node's token comes only from joining. */
export const GrantedRole = Role.exclude(["node"]);
export type GrantedRole = z.infer<typeof GrantedRole>;

export const TokenCreate = z
  .strictObject({
    role: GrantedRole,
    name: Name.optional().describe("A reminder of who holds it"),
    expiresIn: duration("1s", "3650d").optional().describe("Left out, it lasts until it is removed"),
  })
  .meta({ id: "TokenCreate" });
export type TokenCreate = z.infer<typeof TokenCreate>;

export const Token = z
  .object({ id: Id, role: GrantedRole, name: Name.nullable(), createdAt: Timestamp, expiresAt: Timestamp.nullable() })
  .meta({ id: "Token" });
export type Token = z.infer<typeof Token>;

export const NewToken = Token.extend({ token: z.string().describe("Shown only here") }).meta({ id: "NewToken" });
export type NewToken = z.infer<typeof NewToken>;

export const Identity = z
  .object({ role: Role, cluster: Name.nullable().describe("Null for MUSTER_ADMIN_TOKEN, which opens every cluster") })
  .meta({ id: "Identity" });
export type Identity = z.infer<typeof Identity>;
