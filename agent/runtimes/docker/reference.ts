import { digestOf, withoutVersion, withVersion } from "../../../schemas/primitives/image-name.ts";
import type { Template } from "../../../schemas/protocol/template.ts";
import type { Launch } from "../runtime.ts";

/** Always with a tag or a digest: asked for a bare name, the engine pulls every tag. */
export function imageOf({ image }: Template): string {
  if (!image) throw new Error("the task has no image");
  return withVersion(image);
}

/** What a task's container is made from. */
export function referenceOf({ template, digest }: Launch): string {
  const image = imageOf(template);
  const pin = digestOf(image) ?? digest;
  // It is pulled through a port that differs each time, and an engine lets nobody give an image a digest by name.
  if (pin && template.storedImage) return `${withoutVersion(image)}:${pin.replace(":", "-")}`;
  return pin ? `${withoutVersion(image)}@${pin}` : image;
}
