// In Docker's format, since the OCI one has no place for an image's health check, and Podman would drop that.
import { hash } from "../primitives/hash.ts";
import type { LayerRecord } from "../state/image-records.ts";

const MEDIA_TYPES = {
  list: "application/vnd.docker.distribution.manifest.list.v2+json",
  manifest: "application/vnd.docker.distribution.manifest.v2+json",
  config: "application/vnd.docker.container.image.v1+json",
  layer: "application/vnd.docker.image.rootfs.diff.tar.gzip",
};

type Blob = NonNullable<LayerRecord["blob"]>;

const descriptor = (mediaType: string, { digest, sizeBytes: size }: Blob) => ({ mediaType, size, digest });

/** All of it is ASCII, so its length is its size. */
function document(mediaType: string, fields: object) {
  const text = JSON.stringify({ schemaVersion: 2, mediaType, ...fields });
  return { text, digest: `sha256:${hash(text, 32)}`, sizeBytes: text.length };
}

/** The same builds always give the same digest, which is why an unchanged image restarts nothing. */
export function manifestsFor(builds: { platform: string; config: Blob; layers: Blob[] }[]) {
  const each = builds
    .toSorted((a, b) => (a.platform < b.platform ? -1 : 1))
    .map(({ platform, config, layers }) => {
      const fields = {
        config: descriptor(MEDIA_TYPES.config, config),
        layers: layers.map((one) => descriptor(MEDIA_TYPES.layer, one)),
      };
      return { platform, ...document(MEDIA_TYPES.manifest, fields) };
    });
  const entries = each.map((manifest) => {
    const [os, architecture, variant] = manifest.platform.split("/");
    return { ...descriptor(MEDIA_TYPES.manifest, manifest), platform: { architecture, os, variant } };
  });
  const top = (each.length === 1 && each[0]) || document(MEDIA_TYPES.list, { manifests: entries });
  return {
    digest: top.digest,
    manifests: Object.fromEntries([top, ...each].map(({ digest, text }) => [digest, text])),
  };
}
