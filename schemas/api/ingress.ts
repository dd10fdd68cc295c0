import * as z from "zod";
import { LIMITS } from "../primitives/limits.ts";
import { LongName, Name, Timestamp } from "../primitives/text.ts";
import { ConstraintText } from "../spec/constraint.ts";
import { ImageReference } from "../spec/service-spec.ts";
import { LabelProblem } from "./discovery.ts";

const PEM_CERTIFICATES = /^(?:-----BEGIN CERTIFICATE-----\n[A-Za-z0-9+/=\n]+\n-----END CERTIFICATE-----\n)+$/;

export const IngressSettings = z
  .strictObject({
    image: ImageReference.optional().describe(
      "Of Traefik 3.4 or later. Default: the version that Muster is tested with",
    ),
    email: z.email().max(254).nullable().optional().describe("Given to the CA as the account's contact"),
    acmeDirectory: z
      .url({ protocol: /^https$/, error: "must be an https:// URL" })
      .max(2_048)
      .refine((url) => !/^[^/]*\/\/[^/]*@/.test(url), "must have no user or password")
      .nullable()
      .optional()
      .describe("Default: Let's Encrypt"),
    acmeCa: z
      .string()
      .max(LIMITS.certificateBytes)
      .regex(PEM_CERTIFICATES, "must be certificates as PEM, and nothing else")
      .nullable()
      .optional()
      .describe("The root to trust in calling the directory, where that is a private CA's"),
    reissue: z.boolean().optional().describe("Make a new account, and order every certificate anew, as after a leak"),
    constraints: z.array(ConstraintText).max(LIMITS.constraints).optional().describe("The nodes that run a proxy"),
  })
  .describe("What is left out stays as it is, and null restores the default")
  .meta({ id: "IngressSettings" });
export type IngressSettings = z.infer<typeof IngressSettings>;

export const Domain = z
  .object({
    host: z.string(),
    path: z.string(),
    url: z.string(),
    service: Name,
    stack: Name.nullable(),
    fromLabel: z.boolean().describe("A traefik.* label routes it, and asks for a certificate"),
    state: z
      .enum(["ready", "pending", "failing"])
      .describe("failing: it has a problem that waiting may not mend, though it may still be served"),
    reason: z.string().describe("Empty when it is ready"),
    tasks: z.int().describe("How many get its requests"),
    certificate: z
      .object({
        issuer: z.string(),
        expiresAt: Timestamp,
        renewsAt: Timestamp.nullable().describe("Null for a user's own"),
        secret: LongName.nullable().describe("Where a user's own came from"),
      })
      .nullable(),
    retryAt: Timestamp.nullable().describe("When the next try for a certificate is due, after a failure"),
  })
  .meta({ id: "Domain" });
export type Domain = z.infer<typeof Domain>;

export const Ingress = z
  .object({
    enabled: z.boolean(),
    image: z.string().nullable(),
    email: z.string().nullable(),
    acmeDirectory: z.string().nullable(),
    proxies: z.array(
      z.object({ node: Name, address: z.string().nullable(), running: z.boolean(), reason: z.string() }),
    ),
    domains: z.array(Domain),
    labelProblems: z.array(LabelProblem),
  })
  .meta({ id: "Ingress" });
export type Ingress = z.infer<typeof Ingress>;
