import * as z from "zod";
import { digestOf, repositoryOf, withoutVersion } from "../../../schemas/primitives/image-name.ts";
import { MAX_DIGEST_ALIASES } from "../../../schemas/protocol/sync.ts";
import type { Engine } from "../engine-api/engine.ts";
import type { TagDigests } from "../runtime.ts";
import { type ImageDetails, imagePath } from "./image-details.ts";

const Index = z.object({
  manifests: z.array(z.object({ digest: z.string(), platform: z.unknown().optional() })).min(1),
});
const Stored = z.object({ Digest: z.string() });

/** Every digest that the engine knows the image by, in this reference's repository. */
export const repoDigests = ({ RepoDigests }: ImageDetails, reference: string): string[] =>
  (RepoDigests ?? []).flatMap((name) => (repositoryOf(name) === repositoryOf(reference) && digestOf(name)) || []);

/**
 * Podman doesn't say which digest it pulled. It lists them all, sorted: this platform's, and that of each index
 * that has led to the image. The tag's own is the one under which the registry has the same index.
 */
export async function podmanDigests(
  engine: Engine,
  reference: string,
  known: string[],
  headers: Record<string, string> | undefined,
): Promise<TagDigests> {
  const digests = known.slice(0, MAX_DIGEST_ALIASES);
  const entriesOf = async (name: string) => {
    const path = `/libpod${imagePath(name).replace("/images/", "/manifests/")}/json`;
    return (await engine.read(Index, path, { headers }).catch(() => undefined))?.manifests;
  };
  const entries = await entriesOf(reference);
  const aliases = digests.filter((one) => entries?.some(({ digest }) => digest === one));
  for (const digest of entries ? digests.filter((one) => !aliases.includes(one)) : []) {
    const candidate = await entriesOf(`${withoutVersion(reference)}@${digest}`);
    if (JSON.stringify(candidate) === JSON.stringify(entries)) return { digest, aliases };
  }
  // An older Podman sends no login with that question. It does remember the digest of the image's first pull.
  const { Digest } = await engine.read(Stored, `/libpod${imagePath(reference)}/json`);
  return { digest: digests.includes(Digest) ? Digest : digests[0], aliases: digests };
}
