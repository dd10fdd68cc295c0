// An image as `docker save` gives it. Each engine and version lays that out differently, but all have manifest.json.
import { createReadStream } from "node:fs";
import { open } from "node:fs/promises";
import { join, posix } from "node:path";
import type { Readable } from "node:stream";
import { buffer, json } from "node:stream/consumers";
import { extract } from "tar-stream";
import * as z from "zod";
import type { LocalEngine, LocalImage } from "./local-engine.ts";

const HEADER_BYTES = 512;
const READ_BYTES = 1_048_576;

const Manifest = z.array(z.object({ Config: z.string(), Layers: z.array(z.string()).nullish() })).min(1);

export interface ImageFile {
  size: number;
  read(): Readable;
}

export interface ImageFiles {
  config: Buffer;
  /** By the digests of their uncompressed content. */
  layers: Map<string, ImageFile>;
}

/** The list of layers comes last, so the archive goes into a file, and each part is read from its place there. */
export async function saveImage(engine: LocalEngine, { id, layers }: LocalImage, folder: string): Promise<ImageFiles> {
  const path = join(folder, "image.tar");
  const output = await open(path, "w", 0o600);
  await engine.start(["save", id], { stdio: ["ignore", output.fd, "pipe"] }).done.finally(() => output.close());
  const saved = await readSavedImage(path);
  if (saved.layers.length !== layers.length) throw new Error(`${engine.program} saved another image than ${id}`);
  return { ...saved, layers: new Map(saved.layers.map((file, index) => [layers[index] ?? "", file])) };
}

async function readSavedImage(path: string): Promise<{ config: Buffer; layers: ImageFile[] }> {
  const files = new Map<string, ImageFile>();
  const links = new Map<string, string>();
  const entries = extract();
  createReadStream(path, { highWaterMark: READ_BYTES })
    .on("error", (error) => entries.destroy(error))
    .pipe(entries as unknown as NodeJS.WritableStream);
  for await (const entry of entries) {
    const { type, size, linkname } = entry.header;
    const [name, start] = [posix.normalize(entry.header.name), entry.offset + HEADER_BYTES];
    const read = () => createReadStream(path, { start, end: start + size - 1, highWaterMark: READ_BYTES });
    // A layer that an image has twice is a link the second time.
    if (type === "symlink") links.set(name, posix.join(posix.dirname(name), linkname));
    else if (size > 0) files.set(name, { size, read });
    entry.resume();
  }

  function find(name: string): ImageFile {
    const file = files.get(links.get(posix.normalize(name)) ?? posix.normalize(name));
    if (!file) throw new Error(`the image that the engine saved lacks ${name}`);
    return file;
  }
  const [{ Config = "", Layers } = {}] = Manifest.parse(await json(find("manifest.json").read()));
  return { config: await buffer(find(Config).read()), layers: (Layers ?? []).map(find) };
}
