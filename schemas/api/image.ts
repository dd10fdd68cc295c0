import * as z from "zod";
import { LIMITS } from "../primitives/limits.ts";
import { Name, Timestamp } from "../primitives/text.ts";
import { ResolutionRequest } from "./resolution.ts";

export const Sha256 = z.string().regex(/^sha256:[0-9a-f]{64}$/, "must be sha256: and 64 hex digits");

export const ImageName = z
  .string()
  .max(2 * LIMITS.nameLength)
  .regex(
    /^[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*$/,
    "must be lower-case letters and digits, with '.', '_' or '-' between",
  );

const Tag = z.string().regex(/^\w[\w.-]{0,127}$/, "must be at most 128 letters, digits, '_', '.' and '-'");

const PlatformName = z.string().regex(/^[a-z0-9]{1,32}(?:\/[a-z0-9.]{1,32}){1,2}$/, "must be such as linux/amd64");

export const Image = z
  .object({
    name: ImageName,
    tags: z.array(Tag),
    digest: Sha256,
    reference: z.string().describe("What a service's image is set to"),
    platforms: z.array(PlatformName),
    sizeBytes: z.int().describe("Compressed, with the layers that it shares"),
    pushedAt: Timestamp,
    services: z.array(Name).describe("Those that use it, or that have a revision or a release which does"),
    expiresAt: Timestamp.nullable().describe("Null while it is in use"),
  })
  .meta({ id: "Image" });
export type Image = z.infer<typeof Image>;

export const ImagePush = z
  .strictObject({
    name: ImageName,
    tag: Tag.default("latest"),
    builds: z
      .array(
        z.strictObject({
          platform: PlatformName,
          config: Sha256,
          layers: z.array(Sha256).max(LIMITS.layersPerImage).describe("The digests of their uncompressed content"),
        }),
      )
      .min(1)
      .max(LIMITS.platformsPerImage)
      .refine((all) => new Set(all.map(({ platform }) => platform)).size === all.length, "has a platform twice"),
  })
  .meta({ id: "ImagePush" });
export type ImagePush = z.infer<typeof ImagePush>;

export const LayerQuery = z
  .strictObject({ contents: z.array(Sha256).max(LIMITS.layersPerImage + 1) })
  .meta({ id: "LayerQuery" });
export type LayerQuery = z.infer<typeof LayerQuery>;

export const MissingLayer = z
  .object({ content: Sha256, pieces: z.array(Sha256).describe("Those that an earlier try has stored") })
  .meta({ id: "MissingLayer" });
export type MissingLayer = z.infer<typeof MissingLayer>;

export const PIECES_PER_LAYER = LIMITS.layerBytes / LIMITS.pieceBytes;

export const LayerCompletion = z
  .strictObject({
    digest: Sha256.describe("Of the pieces, joined"),
    pieces: z.array(Sha256).min(1).max(PIECES_PER_LAYER).describe(`Each but the last has ${LIMITS.pieceBytes} bytes`),
  })
  .meta({ id: "LayerCompletion" });
export type LayerCompletion = z.infer<typeof LayerCompletion>;

export const PlatformsRequest = z
  .strictObject({
    services: z.array(ResolutionRequest.shape.services.element.omit({ image: true })).max(LIMITS.servicesPerStack),
  })
  .meta({ id: "PlatformsRequest" });
export type PlatformsRequest = z.infer<typeof PlatformsRequest>;

export const ServicePlatforms = z
  .object({
    service: Name,
    platforms: z.array(z.object({ platform: z.string(), node: Name.describe("One of the nodes that have it") })),
  })
  .meta({ id: "ServicePlatforms" });
export type ServicePlatforms = z.infer<typeof ServicePlatforms>;

export const Pruned = z
  .object({
    images: z.array(Image),
    freedBytes: z.int(),
    spared: z.int().describe("Unused images that were pushed in the last ten minutes"),
  })
  .meta({ id: "Pruned" });
export type Pruned = z.infer<typeof Pruned>;
