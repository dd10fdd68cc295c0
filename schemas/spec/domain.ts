import * as z from "zod";
import { LongName } from "../primitives/text.ts";

const LABEL = "[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?";
const NO_PORT = "must be a port's number or name";

/** Its last part starts with a letter, so it is no IP address. Safe as it stands in a URL and in a rule of Traefik's. */
export const Hostname = z
  .string()
  .max(253)
  .regex(
    new RegExp(`^(?:\\*\\.)?(?:${LABEL}\\.)+(?=[a-z])${LABEL}$`),
    "must be a domain name such as shop.example.com or *.example.com: lower-case letters, digits and hyphens, with a dot, and no IP address",
  );

export const DomainSpec = z
  .strictObject({
    host: Hostname,
    path: z
      .string()
      .max(255)
      .regex(/^(?:\/[\w.~!$&'()*+,;=:@-]+)*\/?$/, "must be a path such as /api, with no query, spaces or escapes")
      .refine((path) => !path.includes("*"), "takes no *, since /api already matches all below it")
      .refine(
        (path) => !/:\d+$/.test(path),
        "ends in a port, which goes before the path, as in shop.example.com:8080/api",
      )
      .min(1)
      .optional()
      .describe("Only requests for this path and those below it. Default: all"),
    exact: z.boolean().optional().describe("Only requests for the path itself"),
    port: z
      .union([z.int().min(1).max(65_535), z.string().regex(/^[a-zA-Z][\w-]{0,62}$/, NO_PORT)], NO_PORT)
      .optional()
      .describe("The one that the task listens on, for plain HTTP. Default: the lowest in `ports`, or else 80"),
    certificate: LongName.optional().describe("A secret with your own certificate chain and its key, as PEM"),
  })
  .meta({ id: "DomainSpec" });
export type DomainSpec = z.infer<typeof DomainSpec>;
