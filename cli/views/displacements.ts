// What an apply would take from a running service, where its files don't make that plain.
import { isStoredImage } from "../../schemas/primitives/stored-image.ts";
import type { ServiceSpec } from "../../schemas/spec/service-spec.ts";

type Spec = Pick<ServiceSpec, "name" | "image" | "mounts" | "configs">;

/** `buildable` has the services whose image `--build` would make. */
export function displacedImages(deployed: Spec[], wanted: Spec[], buildable: string[]): string[] {
  return wanted.flatMap(({ name, image }) =>
    buildable.includes(name) && !isStoredImage(image) && isStoredImage(deployed.find((old) => old.name === name)?.image)
      ? `${name} runs an image that was built, and this apply replaces it by the registry's ${image}: give --build to run a build`
      : [],
  );
}

/** As when `convert`, which asks no cluster, has read a data folder as files to send. */
export function displacedVolumes(deployed: Spec[], wanted: Spec[]): string[] {
  return wanted.flatMap(({ name, mounts = [], configs = [] }) => {
    const before = deployed.find((old) => old.name === name);
    const added = configs.filter(({ target }) => !before?.configs?.some((use) => use.target === target));
    return (before?.mounts ?? []).flatMap((old) => {
      if (old.type !== "volume" || !old.source || mounts.some(({ target }) => target === old.target)) return [];
      return added.some(({ target }) => target?.startsWith(`${old.target}/`))
        ? `${name} gets read-only configs at ${old.target} in place of the volume ${old.source}, whose data is kept: if this file came from "muster convert", apply the Compose file to mount the volume`
        : [];
    });
  });
}
