// Secrets, configs and registry logins: named bytes that are encrypted at rest.
import * as z from "zod";
import { LIMITS } from "../primitives/limits.ts";
import { LongName, Name, Timestamp } from "../primitives/text.ts";

const Data = z
  .base64("must be base64")
  .max(Math.ceil(LIMITS.valueBytes / 3) * 4, `must be at most ${LIMITS.valueBytes} bytes`);

export const ValueWrite = z.strictObject({ name: LongName, data: Data }).meta({ id: "ValueWrite" });
export type ValueWrite = z.infer<typeof ValueWrite>;

export const Value = z
  .object({
    name: LongName,
    version: z.int().describe("Rises with each new content, which rolls the services that use it"),
    stack: Name.nullable(),
    services: z.array(Name).describe("The services that use it"),
    staleServices: z.array(Name).describe("Those of them that run an old version of it"),
    createdAt: Timestamp,
    updatedAt: Timestamp,
  })
  .meta({ id: "Value" });
export type Value = z.infer<typeof Value>;

export const ConfigWithData = Value.extend({ data: Data }).meta({ id: "ConfigWithData" });
export type ConfigWithData = z.infer<typeof ConfigWithData>;

export const RegistryHost = z
  .string()
  .max(LIMITS.keyLength)
  .regex(
    /^(?:[a-zA-Z0-9][a-zA-Z0-9.-]*|\[[0-9a-fA-F:]+\])(?::\d{1,5})?$/,
    "must be a host, such as ghcr.io or 10.0.0.1:5000",
  );

export const RegistryLogin = z
  .strictObject({
    host: RegistryHost,
    username: z.string().min(1).max(LIMITS.keyLength),
    password: z.string().min(1).max(LIMITS.textLength),
  })
  .meta({ id: "RegistryLogin" });
export type RegistryLogin = z.infer<typeof RegistryLogin>;

export const Registry = z.object({ host: RegistryHost, updatedAt: Timestamp }).meta({ id: "Registry" });
export type Registry = z.infer<typeof Registry>;

export const Rekeyed = z
  .object({
    keyId: z.string().describe("Of the first key in MUSTER_KEY"),
    resealed: z.int().describe("How many values were encrypted anew under it"),
    nodes: z.array(Name).describe("Nodes whose token an older key signed. Each gets a new one when it checks in"),
    tokens: z.array(z.string()).describe("Ids of tokens that an older key signed, which end with that key"),
  })
  .meta({ id: "Rekeyed" });
export type Rekeyed = z.infer<typeof Rekeyed>;
