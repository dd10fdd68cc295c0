import { isUtf8 } from "node:buffer";
import { createReadStream, type Stats } from "node:fs";
import { lstat, readdir, readlink } from "node:fs/promises";
import { join } from "node:path";
import { type Header, type Pack, pack } from "tar-stream";

const READ_BYTES = 262_144;

export interface PackOptions {
  /** What the source is called in the archive. */
  name: string;
  /** Leaves a folder's own entry out, so that unpacking changes nothing about the folder that takes its contents. */
  contentsOnly?: boolean;
  /** Told of each socket, pipe or device, which can't be copied. */
  onSkip?(path: string): void;
}

/** A file, a link or a folder as a tar archive, made no faster than it is read. Links aren't followed, and all is root's. */
export async function* packArchive(path: string, options: PackOptions): AsyncGenerator<Uint8Array> {
  const archive = pack();
  addTree(archive, path, options).then(
    () => archive.finalize(),
    (error: Error) => archive.destroy(error),
  );
  yield* archive as AsyncIterable<Uint8Array>;
}

async function addTree(archive: Pack, root: string, { name: rootName, contentsOnly, onSkip }: PackOptions) {
  const linked = new Map<string, string>();
  const addEmpty = (header: Partial<Header> & Pick<Header, "name">) =>
    new Promise<void>((resolve, reject) =>
      archive.entry(header, (error) => (error ? reject(error) : resolve())).end(undefined),
    );

  async function add(path: string, name: string): Promise<void> {
    const stats = await lstat(path);
    const header = { name, mode: stats.mode & 0o7777, mtime: stats.mtime };
    const inode = `${stats.dev}/${stats.ino}`;
    if (stats.isDirectory()) {
      if (path !== root || !contentsOnly) await addEmpty({ ...header, type: "directory" });
      for (const child of (await readdir(path, "buffer")).sort(Buffer.compare)) {
        if (!isUtf8(child)) throw new Error(`the name ${path}/${child} isn't UTF-8: use "muster exec" with tar`);
        await add(join(path, `${child}`), `${name}/${child}`);
      }
    } else if (stats.isSymbolicLink()) {
      await addEmpty({ ...header, type: "symlink", linkname: await readlink(path) });
    } else if (!stats.isFile()) {
      onSkip?.(path);
    } else if (linked.has(inode)) {
      await addEmpty({ ...header, type: "link", linkname: linked.get(inode) });
    } else {
      if (stats.nlink > 1) linked.set(inode, name);
      await addFile(archive, path, header, stats);
    }
  }
  await add(root, rootName);
}

/** The size comes first in an archive, so a file that grows meanwhile is copied as it was. */
function addFile(archive: Pack, path: string, header: Pick<Header, "name">, { size }: Stats): Promise<void> {
  return new Promise((resolve, reject) => {
    const entry = archive.entry({ ...header, size }, (error) => (error ? reject(error) : resolve()));
    entry.on("error", reject);
    if (size === 0) return void entry.end(undefined);
    const file = createReadStream(path, { end: size - 1, highWaterMark: READ_BYTES }).on("error", reject);
    file.on("end", () => file.bytesRead < size && reject(new Error(`${path} shrank while it was being copied`)));
    entry.on("close", () => file.destroy());
    file.pipe(entry as unknown as NodeJS.WritableStream);
  });
}
