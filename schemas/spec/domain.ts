import * as z from "zod";
import { LongName } from "../primitives/text.ts";

const LABEL = "[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?";

/** Its last part starts with a letter, so it is no IP address. Safe as it stands in a URL and in a rule of Traefik's. */
export const Hostname = z
  .string()
  .max(253)
  .regex(
    new RegExp(`^(?:\\*\\.)?(?:${LABEL}\\.)+(?=[a-z])${LABEL}$`),
    "must be a domain name in lower case, such as shop.example.com or *.example.com",
  );

export const DomainSpec = z
  .strictObject({
    host: Hostname,
    path: z
      .string()
      .max(255)
      .regex(/^(?:\/[\w.~!$&'()*+,;=:@-]+)*\/?$/, "must be a path such as /api, with no query, spaces or escapes")
      .min(1)
      .optional()
      .describe("Only requests for this path and those below it. Default: all"),
    exact: z.boolean().optional().describe("Only requests for the path itself"),
    port: z
      .union([z.int().min(1).max(65_535), z.string().regex(/^[a-zA-Z][\w-]{0,62}$/)], "must be a port's number or name")
      .optional()
      .describe("The one that the task listens on, for plain HTTP. Default: the lowest in `ports`, or else 80"),
    certificate: LongName.optional().describe("A secret with your own certificate chain and its key, as PEM"),
  })
  .meta({ id: "DomainSpec" });
export type DomainSpec = z.infer<typeof DomainSpec>;
