import * as z from "zod";
import { LongName, Name, Timestamp } from "../primitives/text.ts";

export const Volume = z
  .object({
    name: LongName,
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
