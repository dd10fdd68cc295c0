// What becomes of images that nothing uses, and of layers that no image has.
import type { ImageRecord } from "../state/image-records.ts";
import type { State } from "../state/state.ts";
import { referenceOf, usesOfImages } from "./lookup.ts";

export const UNUSED_IMAGE_MS = 7 * 86_400_000;

/** For how long an interrupted push can be resumed. */
const ABANDONED_PUSH_MS = 86_400_000;

/** A push works on a layer at least this often, and its apply follows within this. Only `prune --all` takes such an image. */
export const PUSH_GRACE_MS = 600_000;

export function removeImage(state: State, image: ImageRecord, why: string): void {
  state.putPlain("images", referenceOf(image), undefined);
  state.journal.log({ type: "image.removed", message: `image ${referenceOf(image)} ${why}` });
}

/** Gives the bytes that are freed, and when a layer that was spared is next due. */
export function discardLayers(state: State, now: number, keepPushedForMs = ABANDONED_PUSH_MS) {
  const inImages = new Set([...state.images.values()].flatMap(({ contents }) => contents));
  const result = { freedBytes: 0, nextAt: Infinity };
  for (const [content, { folder, blob, pushedAt = -Infinity }] of [...state.layers]) {
    if (inImages.has(content)) continue;
    if (now < pushedAt + keepPushedForMs) {
      result.nextAt = Math.min(result.nextAt, pushedAt + ABANDONED_PUSH_MS);
    } else {
      state.putPlain("layers", content, undefined);
      state.putPlain("trash", folder, { discardedAt: now, dueAt: now });
      result.freedBytes += blob?.sizeBytes ?? 0;
    }
  }
  return result;
}

/** Notes which images are in use, and removes what has expired. Returns when something next does. */
export function collectImages(state: State, now: number): number {
  const uses = usesOfImages(state);
  let nextAt = Infinity;
  for (const [reference, image] of [...state.images]) {
    const unusedSince = uses.get(reference).size > 0 ? undefined : (image.unusedSince ?? now);
    const expiresAt = (unusedSince ?? Infinity) + UNUSED_IMAGE_MS;
    if (now >= expiresAt) removeImage(state, image, "has expired");
    else if (unusedSince !== image.unusedSince) state.putPlain("images", reference, { ...image, unusedSince });
    if (now < expiresAt) nextAt = Math.min(nextAt, expiresAt);
  }
  return Math.min(nextAt, discardLayers(state, now).nextAt);
}
