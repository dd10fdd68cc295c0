// How specs name the images that the control plane keeps.
import { digestOf, withoutVersion } from "./image-name.ts";

/** The domain is reserved for private use, so no engine could find such an image anywhere else. */
const PREFIX = "muster.internal/";

export const isStoredImage = (reference: string | undefined): reference is `${typeof PREFIX}${string}` =>
  reference?.startsWith(PREFIX) ?? false;

export const storedReference = (name: string, digest: string) => `${PREFIX}${name}@${digest}`;

/** Reads `[muster.internal/]NAME[:TAG][@DIGEST]`. */
export function parseStoredReference(reference: string) {
  const bare = isStoredImage(reference) ? reference.slice(PREFIX.length) : reference;
  const tag = /:([^/]*)$/.exec(bare.replace(/@.*/, ""))?.[1] ?? "latest";
  return { name: withoutVersion(bare), tag, digest: digestOf(bare) };
}

/** A variant, as in linux/arm/v7, is left to the engine. */
export const withoutVariant = (platform: string) => platform.split("/", 2).join("/");
