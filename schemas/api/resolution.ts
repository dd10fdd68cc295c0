import * as z from "zod";
import { digestOf } from "../primitives/image-name.ts";
import { LIMITS } from "../primitives/limits.ts";
import { Id, Name } from "../primitives/text.ts";
import { Digest } from "../protocol/sync.ts";
import { ServiceSpec } from "../spec/service-spec.ts";

const { image, constraints } = ServiceSpec.shape;

const TaggedService = z.strictObject({
  name: Name,
  image: image.unwrap().refine((name) => digestOf(name) === undefined, "is named by its digest already"),
  constraints,
});

export const ResolutionRequest = z
  .strictObject({
    id: Id.optional().describe("From the last answer. Without it, or once it is forgotten, the work begins anew"),
    services: z
      .array(TaggedService)
      .max(LIMITS.servicesPerStack)
      .describe("They needn't exist. Nodes that meet their constraints, and run them, are asked first"),
  })
  .meta({ id: "ResolutionRequest" });
export type ResolutionRequest = z.infer<typeof ResolutionRequest>;

const Tag = z.object({ image: z.string(), services: z.array(Name) });

export const TagResolution = z.discriminatedUnion("state", [
  Tag.extend({ state: z.literal("pending"), nodes: z.array(Name).describe("Those that are pulling it") }),
  Tag.extend({ state: z.literal("resolved"), digest: Digest, node: Name }),
  Tag.extend({ state: z.literal("failed"), reason: z.string() }),
]);
export type TagResolution = z.infer<typeof TagResolution>;

export const Resolution = z
  .object({
    id: Id,
    tags: z.array(TagResolution).describe("One for each tag, however it is spelt. Ask again while any is pending"),
    digests: z
      .array(z.object({ service: Name, digest: Digest }))
      .describe("To apply the stack with. A service keeps a pin that names the same image"),
  })
  .meta({ id: "Resolution" });
export type Resolution = z.infer<typeof Resolution>;
