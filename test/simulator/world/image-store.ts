// Pushes, as the cluster sees them. The Worker's part and the bytes are left out.
import { hash } from "../../../worker/core/primitives/hash.ts";
import type { World } from "./world.ts";

export const contentOf = (text: string) => `sha256:${hash(text, 32)}`;

/** Sends a layer, unless it is stored. Gives its folder. */
export function sendLayer(world: World, text: string, { isCutOff = false } = {}): string {
  const content = contentOf(text);
  const { layer } = world.call("findLayers", { contents: [content] })[0] ?? {};
  if (layer?.blob) return layer.folder;
  const folder = world.call("admitPiece", { content, piece: content, freshId: world.random.id() });
  if (!isCutOff) world.call("completeLayer", { content, folder, digest: content, pieces: [content], sizeBytes: 100 });
  return folder;
}

/** Each version has a config of its own, and all share a layer. */
export function pushImage(world: World, name: string, version: string, platform = "linux/amd64") {
  for (const text of ["base", version]) sendLayer(world, text);
  const builds = [{ platform, config: contentOf(version), layers: [contentOf("base")] }];
  return world.call("pushImage", { name, tag: "latest", builds });
}
