// `docker save` copies a whole image to give one layer of it. A Docker on this machine can push just the layers that are
// wanted, to a registry on loopback that claims to have all the others.
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createReadStream, createWriteStream } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import * as z from "zod";
import { parseJson } from "../../schemas/primitives/json.ts";
import { digestOf } from "./layer-upload.ts";
import type { LocalEngine, LocalImage } from "./local-engine.ts";
import type { ImageFile, ImageFiles } from "./saved-image.ts";

/** An engine that hasn't called by then is on another machine, or in a VM. */
const FIRST_CALL_MS = 2_000;

const Descriptor = z.object({ digest: z.string() });
const Manifest = z.object({ config: Descriptor, layers: z.array(Descriptor) });

class Receiver {
  /** The paths of those that have come, by their digests. */
  readonly blobs = new Map<string, string>();
  manifest: z.infer<typeof Manifest> | undefined;

  constructor(
    private readonly folder: string,
    public claimsToHave: (digest: string) => boolean,
  ) {}

  async answer(request: IncomingMessage, response: ServerResponse): Promise<ServerResponse> {
    const { pathname, searchParams } = new URL(request.url ?? "", "http://loopback");
    const [, kind = "", name = ""] = /^\/v2\/image\/(blobs\/uploads|blobs|manifests)\/([\w:-]*)$/.exec(pathname) ?? [];
    switch (`${request.method} ${kind}`) {
      case "HEAD blobs":
        return response.writeHead(this.blobs.has(name) || this.claimsToHave(name) ? 200 : 404, { "Content-Length": 1 });
      case "POST blobs/uploads":
        return response.writeHead(202, { Location: pathname + randomUUID() });
      case "PATCH blobs/uploads": {
        const file = createWriteStream(join(this.folder, name), { flags: "wx" });
        await pipeline(request, file);
        return response.writeHead(202, { Location: pathname, Range: `0-${file.bytesWritten - 1}` });
      }
      case "PUT blobs/uploads":
        this.blobs.set(searchParams.get("digest") ?? "", join(this.folder, name));
        return response.writeHead(201);
      case "PUT manifests": {
        const text = await buffer(request);
        this.manifest = Manifest.safeParse(parseJson(text.toString())).data;
        return response.writeHead(201, { "Docker-Content-Digest": digestOf(text) });
      }
      default:
        return response.writeHead(200);
    }
  }
}

/** Any program on this machine could have sent the file, so it must prove to be the layer. */
async function checkedLayer(path: string, content: string): Promise<ImageFile> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(path), createGunzip({ chunkSize: 262_144 }), hash);
  if (`sha256:${hash.digest("hex")}` !== content) throw new Error(`the engine pushed another layer than ${content}`);
  return { size: (await stat(path)).size, read: () => createReadStream(path) };
}

/** The config, and the layers with these contents. It rejects if the engine can't be made to push them here. */
export async function receiveImage(
  engine: LocalEngine,
  { id, layers }: LocalImage,
  contents: string[],
  folder: string,
): Promise<ImageFiles> {
  const receiver = new Receiver(folder, (digest) => digest !== id);
  const server = createServer({ requestTimeout: 0 }, (request, response) => {
    receiver.answer(request, response).then(
      () => response.end(),
      () => response.destroy(),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const tag = `127.0.0.1:${(server.address() as AddressInfo).port}/image`;
  async function push() {
    const { child, done } = engine.start(["push", tag], { stdio: ["ignore", "ignore", "pipe"] });
    const timer = setTimeout(() => child.kill(), FIRST_CALL_MS);
    server.once("request", () => clearTimeout(timer));
    await done.finally(() => clearTimeout(timer));
  }
  const blobOf = (content: string) => receiver.manifest?.layers[layers.indexOf(content)]?.digest ?? "";
  try {
    await engine.start(["tag", id, tag]).done;
    // It sends what it has never pushed or pulled, which after a change is all that is wanted. Its manifest names the rest.
    await push();
    if (receiver.manifest?.config.digest !== id) throw new Error("the engine doesn't name images by their configs");
    const others = layers.filter((content) => !contents.includes(content)).map(blobOf);
    receiver.claimsToHave = (digest) => others.includes(digest);
    if (contents.some((content) => !receiver.blobs.has(blobOf(content)))) await push();
  } finally {
    server.close().closeAllConnections();
    await engine.untag(tag);
  }
  const config = await readFile(receiver.blobs.get(id) ?? "");
  if (digestOf(config) !== id) throw new Error(`the engine pushed another config than ${id}`);
  const files = new Map<string, ImageFile>();
  for (const content of contents)
    files.set(content, await checkedLayer(receiver.blobs.get(blobOf(content)) ?? "", content));
  return { config, layers: files };
}
