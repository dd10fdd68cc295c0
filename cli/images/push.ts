import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ApiError, type Image, type MusterClient } from "../../client/index.ts";
import { describeIssues } from "../../schemas/api/error.ts";
import { ImagePush } from "../../schemas/api/image.ts";
import { formatBytes } from "../../schemas/primitives/bytes.ts";
import { UsageError } from "../system/failure.ts";
import { TransferLine } from "../terminal/transfer.ts";
import { plural } from "../views/cells.ts";
import { compressed, digestOf, uploadLayer } from "./layer-upload.ts";
import type { LocalEngine, LocalImage } from "./local-engine.ts";
import { receiveImage } from "./received-image.ts";
import { saveImage } from "./saved-image.ts";

const LAYERS_AT_ONCE = 3;
const TRIES = 5;
const SAVED_QUICKLY_BYTES = 30_000_000;

export interface Pusher {
  client: MusterClient;
  engine: LocalEngine;
  signal: AbortSignal;
}

interface Sent {
  layers: number;
  bytes: number;
  /** The store had pieces of a layer from an interrupted push. */
  isResumed: boolean;
}

export async function inScratchFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "muster-"));
  return work(folder).finally(() => rm(folder, { recursive: true, force: true }));
}

/** Stores local images, one for each platform, as one image. */
export async function pushImage(pusher: Pusher, name: string, tag: string, locals: LocalImage[]): Promise<Image> {
  // Before anything is sent.
  const { error } = ImagePush.safeParse({
    name,
    tag,
    builds: locals.map(({ id, platform, layers }) => ({ config: id, platform, layers })),
  });
  if (error) throw new UsageError(`${name}:${tag} can't be pushed: ${describeIssues(error)}`);
  const progress = new TransferLine(`Pushing ${name}`);
  const sent: Sent = { layers: 0, bytes: 0, isResumed: false };
  for (let tries = 1; ; tries++) {
    try {
      const builds: ImagePush["builds"] = [];
      for (const local of locals) builds.push(await sendMissing(pusher, local, progress, sent));
      const image = await pusher.client.images.create({ name, tag, builds });
      const total = plural(new Set(locals.flatMap(({ layers }) => layers)).size, "layer");
      progress.show(
        sent.bytes === 0
          ? `${name} is stored already`
          : `Pushed ${name}: ${sent.layers} of ${total}, ${formatBytes(sent.bytes)}${sent.isResumed ? ", resuming an earlier push" : ""}`,
      );
      return image;
    } catch (error) {
      // A prune has taken a layer that this push counted on.
      if (!(error instanceof ApiError && error.code === "conflict") || tries === TRIES) throw error;
    }
  }
}

async function readImage(engine: LocalEngine, image: LocalImage, contents: string[], folder: string) {
  const save = () => saveImage(engine, image, folder);
  // Podman would compress every layer again for a registry that it doesn't know.
  const mayPush = process.platform === "linux" && image.hasTag && image.sizeBytes > SAVED_QUICKLY_BYTES;
  return mayPush && !(await engine.isPodman()) ? receiveImage(engine, image, contents, folder).catch(save) : save();
}

async function sendMissing(
  { client, engine, signal }: Pusher,
  local: LocalImage,
  progress: TransferLine,
  sent: Sent,
): Promise<ImagePush["builds"][number]> {
  const { id, platform, layers } = local;
  const missing = await client.images.missingLayers([id, ...layers]);
  if (missing.length === 0) return { platform, config: id, layers };
  if (!sent.isResumed && missing.some(({ pieces }) => pieces.length > 0)) {
    sent.isResumed = true;
    progress.announce("Resuming an earlier push: what that sent isn't sent again");
  }
  return inScratchFolder(async (folder) => {
    if (local.sizeBytes > SAVED_QUICKLY_BYTES) progress.show(`Reading the image from ${engine.program}`);
    const missingLayers = missing.filter(({ content }) => content !== id);
    const saved = await readImage(
      engine,
      local,
      missingLayers.map(({ content }) => content),
      folder,
    );
    const config = digestOf(saved.config);
    const configs =
      config === id ? missing.filter(({ content }) => content === id) : await client.images.missingLayers([config]);
    const uploads = configs.map((one) => () => uploadLayer(client, one, [saved.config], signal));
    for (const layer of missingLayers) {
      const file = saved.layers.get(layer.content);
      if (!file) throw new Error(`${engine.program} gave no layer ${layer.content}`);
      sent.layers += 1;
      progress.totalBytes += file.size;
      uploads.push(() => uploadLayer(client, layer, compressed(progress.count(file.read())), signal));
    }
    const work = async () => {
      for (let upload = uploads.pop(); upload; upload = uploads.pop()) {
        const bytes = await upload().catch((error: unknown) => {
          uploads.length = 0;
          throw error;
        });
        sent.bytes += bytes;
      }
    };
    // The others are let finish, since they read from the folder, and what they send is kept.
    for (const result of await Promise.allSettled(Array.from({ length: LAYERS_AT_ONCE }, work))) {
      if (result.status === "rejected") throw result.reason;
    }
    return { platform, config, layers };
  });
}
