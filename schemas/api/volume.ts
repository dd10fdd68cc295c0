import * as z from "zod";
import { LongName, Name, Timestamp } from "../primitives/text.ts";
import { AbsolutePath } from "../spec/parts.ts";

export const Volume = z
  .object({
    name: LongName.describe("For a bind, one that Muster makes up"),
    type: z.enum(["volume", "bind"]),
    path: z.string().nullable().describe("Of a bind, on its home"),
    node: Name.describe("Its home: the node that holds its data"),
    services: z.array(Name).describe("The services that mount it"),
    createdAt: Timestamp,
  })
  .meta({ id: "Volume" });
export type Volume = z.infer<typeof Volume>;

export const VolumeRelease = z
  .strictObject({ to: Name.optional().describe("The new home. Left out, it is wherever the volume is next used") })
  .meta({ id: "VolumeRelease" });
export type VolumeRelease = z.infer<typeof VolumeRelease>;

export const VolumePin = z
  .strictObject({
    source: z
      .union([LongName, AbsolutePath], "must be a volume's name or an absolute path")
      .describe("A named volume, or the path of a bind"),
    node: Name,
  })
  .meta({ id: "VolumePin" });
export type VolumePin = z.infer<typeof VolumePin>;
