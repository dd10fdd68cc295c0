import { isStoredImage, parseStoredReference, storedReference } from "../../../schemas/primitives/stored-image.ts";
import { Groups } from "../primitives/groups.ts";
import type { ImageRecord } from "../state/image-records.ts";
import type { State } from "../state/state.ts";

export const referenceOf = ({ name, digest }: ImageRecord) => storedReference(name, digest);

/** By its digest if the reference has one, and else by its tag. */
export function findImage(state: State, reference: string): ImageRecord | undefined {
  const { name, tag, digest } = parseStoredReference(reference);
  if (digest !== undefined) return state.images.get(storedReference(name, digest));
  return [...state.images.values()].find((image) => image.name === name && image.tags.includes(tag));
}

/**
 * By an image's reference, the ids of the services that have it in a template. A template is kept for as long as any
 * task, revision or release needs it, so no other use need be looked for.
 */
export function usesOfImages(state: State): Groups<string> {
  const uses = new Groups<string>();
  for (const { template, serviceId } of state.templates.values()) {
    const image = isStoredImage(template.image) && findImage(state, template.image);
    if (image) uses.add(referenceOf(image), serviceId);
  }
  return uses;
}
