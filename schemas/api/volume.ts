import * as z from "zod";
import { LongName, Name, Timestamp } from "../primitives/text.ts";
import { AbsolutePath } from "../spec/parts.ts";

export const Volume = z
  .object({
    name: LongName.describe("For a bind, one that Muster makes up"),
    type: z.enum(["volume", "bind", "anonymous"]).describe("An anonymous volume is listed only while it is orphaned"),
    path: z.string().nullable().describe("Of a bind, on its home"),
    node: Name.describe("The node that holds its data: its home, unless it is anonymous"),
    services: z.array(Name).describe("The services that mount it"),
    createdAt: Timestamp,
    orphan: z
      .object({ service: Name, slot: LongName, target: z.string().describe("Where it was mounted") })
      .optional()
      .describe("What last used an anonymous volume. `docker volume rm` on its node deletes it"),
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
