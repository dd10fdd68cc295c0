import type { Image } from "../../../schemas/api/image.ts";
import { UNUSED_IMAGE_MS } from "../images/collection.ts";
import { referenceOf, usesOfImages } from "../images/lookup.ts";
import { byText } from "../primitives/format.ts";
import type { ImageRecord } from "../state/image-records.ts";
import type { State } from "../state/state.ts";

/** Returns what gives an image's view. */
export function imageViews(state: State, now: number): (image: ImageRecord) => Image {
  const uses = usesOfImages(state);
  // A service that was removed may live on in a release, or in a task that is stopping.
  const holders = [
    ...Array.from(state.snapshots.values(), ({ spec, specHash }) => ({ name: spec.name, specHash })),
    ...Array.from(state.services.values(), ({ spec, specHash }) => ({ name: spec.name, specHash })),
  ];
  const names = new Map(holders.map(({ name, specHash }) => [state.templates.get(specHash)?.serviceId, name]));
  return (image) => {
    const { name, digest, sizeBytes, pushedAt, unusedSince = now } = image;
    const users = [...uses.get(referenceOf(image))];
    return {
      name,
      tags: [...image.tags],
      digest,
      reference: referenceOf(image),
      platforms: [...image.platforms],
      sizeBytes,
      pushedAt: state.wallClock.timestamp(pushedAt),
      services: [...new Set(users.flatMap((id) => names.get(id) ?? []))].sort(byText),
      expiresAt: users.length > 0 ? null : state.wallClock.timestamp(unusedSince + UNUSED_IMAGE_MS),
    };
  };
}
