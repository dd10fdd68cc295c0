import type { Image } from "../../client/index.ts";
import { formatBytes } from "../../schemas/primitives/bytes.ts";
import { parseStoredReference } from "../../schemas/primitives/stored-image.ts";
import { connect } from "../connection/connection.ts";
import { forEachTarget } from "../system/failure.ts";
import { interruptibly } from "../system/interruption.ts";
import { note, print } from "../terminal/output.ts";
import type { Columns } from "../terminal/table.ts";
import { list, NONE, plural, relativeTime } from "../views/cells.ts";
import { printList } from "../views/listing.ts";
import { BUILDER_FLAG, commandGroup, readCommand, remoteCommand } from "./command.ts";

const EXAMPLE = 'muster service update web --image "$(muster image push myapp:1.4)"';

const IMAGES: Columns<Image> = {
  NAME: (image) => image.name,
  TAGS: (image) => list(image.tags),
  DIGEST: (image) => image.digest.replace("sha256:", "").slice(0, 12),
  PLATFORMS: (image) => list(image.platforms),
  SIZE: (image) => formatBytes(image.sizeBytes),
  PUSHED: (image) => relativeTime(image.pushedAt),
  "KEPT FOR": (image) => list(image.services),
  EXPIRES: (image) => (image.expiresAt ? relativeTime(image.expiresAt) : NONE),
};

export const imageCommands = () =>
  commandGroup("image", "Keep images in the control plane, with no registry", [EXAMPLE], [push(), ls(), rm(), prune()]);

const push = () =>
  remoteCommand("push", "Send an image from this machine's engine, and print the reference for services to use", [
    EXAMPLE,
    "muster image push myapp:1.4-amd64 myapp:1.4-arm64 --name myapp:1.4",
  ])
    .argument("<image...>", "as the engine here knows it. Several are the platforms of one image")
    .option("--name <name[:tag]>", "what to call it (default: the last part of the first one's name)")
    .option(...BUILDER_FLAG)
    .action(async (images, { name: given, builder }, self) => {
      const client = connect(self);
      const { LocalEngine, pushImage } = await import("../images/index.ts");
      const { name, tag } = parseStoredReference(given ?? images[0]?.split("/").at(-1) ?? "");
      await interruptibly(async (signal) => {
        const engine = LocalEngine.find(builder, signal);
        const locals = await Promise.all(images.map((image) => engine.inspect(image)));
        print([(await pushImage({ client, engine, signal }, name, tag, locals)).reference]);
      });
    });

const ls = () =>
  readCommand("ls", "List the images that are kept", ["muster image ls"])
    .alias("list")
    .action(async (options, self) => printList(IMAGES, await connect(self).images.list(), options));

const rm = () =>
  remoteCommand("rm", "Remove images that no service, revision or release uses", [
    "muster image rm myapp:1.3 4f1c09be77a2",
  ])
    .alias("remove")
    .argument("<image...>", "NAME[:TAG], a reference, or a digest as it is listed")
    .action((images, _options, self) => {
      const client = connect(self);
      return forEachTarget(images, async (image) => print([(await client.images.remove(image)).reference]));
    });

const prune = () =>
  remoteCommand("prune", "Remove all such images, and what interrupted pushes left", ["muster image prune"])
    .option("-a, --all", "even what was pushed in the last ten minutes, which a deploy may be about to use")
    .action(async ({ all }, self) => {
      const { images, freedBytes, spared } = await connect(self).images.prune({ all });
      print(images.map(({ reference }) => reference));
      note(`Removed ${plural(images.length, "image")}, which frees ${formatBytes(freedBytes)}.`);
      if (spared > 0) note(`Kept ${plural(spared, "unused image")} of the last ten minutes: --all takes those too.`);
    });
