// An archive may come from a task that has been taken over, so nothing in it may lead outside its destination.
import { randomBytes } from "node:crypto";
import { chmod, link, lstat, lutimes, mkdir, rename, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { type Extract, extract, type Header } from "tar-stream";

export interface UnpackOptions {
  /** Whether the archive holds a folder's contents. Otherwise it holds one entry, whose name doesn't count. */
  isFolder: boolean;
  /** Told of each pipe or device, which isn't made. */
  onSkip?(path: string): void;
}

/** Without setuid and setgid, since the files become those of whoever unpacks them. */
const PERMISSIONS = 0o1777;

const statOf = (path: string) =>
  lstat(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ENOENT") throw error;
  });

/** Makes `target` what the archive holds. A file replaces an earlier one only once it is whole. */
export async function unpackArchive(
  bytes: AsyncIterable<Uint8Array>,
  target: string,
  options: UnpackOptions,
): Promise<void> {
  const entries = extract();
  const source = Readable.from(bytes, { objectMode: false }).on("error", (error) => entries.destroy(error));
  source.pipe(entries as unknown as NodeJS.WritableStream);
  try {
    await unpackEntries(entries, target, options);
  } catch (error) {
    // An entry that is cut off says only that it was.
    throw source.errored ?? error;
  }
}

async function unpackEntries(entries: Extract, target: string, { isFolder, onSkip }: UnpackOptions): Promise<void> {
  const tree = new Tree(target);
  let count = 0;
  for await (const entry of entries) {
    const { header } = entry;
    if (!isFolder && (count++ > 0 || header.type === "directory" || header.type === "link"))
      throw new Error("the archive holds something else than the one file that was asked for");
    const path = isFolder ? await tree.locate(header.name) : target;
    if (header.type === "directory") await tree.addFolder(path, header);
    else if (isFolder && path === target) throw new Error("the archive holds a file where a folder was asked for");
    else if (!(await addEntry(tree, path, header, entry as AsyncIterable<Uint8Array>))) onSkip?.(path);
    entry.resume();
  }
  if (!isFolder && count === 0) throw new Error("the archive is empty");
  await tree.finish();
}

/** False for a kind that isn't copied. */
async function addEntry(tree: Tree, path: string, header: Header, content: AsyncIterable<Uint8Array>) {
  const { type, linkname, mode, mtime } = header;
  if (!["file", "contiguous-file", "symlink", "link"].includes(type)) return false;
  // Renaming replaces a link that is in the way, where writing would follow it.
  const draft = join(dirname(path), `.muster-${randomBytes(6).toString("hex")}`);
  try {
    if (type === "symlink") {
      await symlink(linkname, draft);
    } else if (type === "link") {
      const original = await tree.locate(linkname);
      if (!(await statOf(original))?.isFile()) throw new Error(`the archive links ${path} to what isn't a file of it`);
      await link(original, draft);
    } else {
      await writeFile(draft, content, { flag: "wx", mode: 0o600 });
      await chmod(draft, mode & PERMISSIONS);
    }
    if (type !== "link") await lutimes(draft, mtime, mtime);
    await rename(draft, path);
    return true;
  } catch (error) {
    throw inTermsOf(path, error as NodeJS.ErrnoException);
  } finally {
    await rm(draft, { force: true });
  }
}

/** Node's own message would name the draft. */
function inTermsOf(path: string, error: NodeJS.ErrnoException): Error {
  if (error.syscall === undefined) return error;
  const why =
    error.code === "EISDIR" ? "a folder is in its place" : error.message.replace(/^\w+: |, \w+(?: '.*)?$/gs, "");
  return new Error(`can't write ${path}: ${why}`, { cause: error });
}

/** The folders under a destination. Each is known to be a real one before anything is put in it. */
class Tree {
  /** With what the archive says of it. No rename can put a link in a folder's place, so what is known stays true. */
  readonly #folders = new Map<string, Header | undefined>();
  #hadRoot = false;

  constructor(private readonly root: string) {}

  /** Where a name in the archive leads. The folders above it are made. */
  async locate(name: string): Promise<string> {
    const parts = name.split("/").filter((part) => part !== "" && part !== ".");
    if (parts.includes("..")) throw new Error(`the archive holds ${name}, which leads outside its destination`);
    // The library has read the name as UTF-8, so two that aren't could have become one.
    if (name.includes("\uFFFD")) throw new Error(`the name ${name} isn't UTF-8: use "muster exec" with tar`);
    let path = this.root;
    for (const part of parts) {
      await this.#ensure(path);
      path = join(path, part);
    }
    return path;
  }

  async addFolder(path: string, header: Header): Promise<void> {
    await this.#ensure(path);
    if (path !== this.root || !this.#hadRoot) this.#folders.set(path, header);
  }

  /** Modes come last, and the deepest first, since a folder may be read-only. */
  async finish(): Promise<void> {
    for (const [path, header] of [...this.#folders].reverse()) {
      if (!header) continue;
      await lutimes(path, header.mtime, header.mtime);
      await chmod(path, header.mode & PERMISSIONS);
    }
  }

  async #ensure(path: string): Promise<void> {
    if (this.#folders.has(path)) return;
    const found = await statOf(path);
    if (found && !found.isDirectory())
      throw new Error(`can't write into ${path}: it is ${found.isSymbolicLink() ? "a link" : "a file"}, not a folder`);
    if (!found) await mkdir(path).catch((error) => Promise.reject(inTermsOf(path, error)));
    if (found && path === this.root) this.#hadRoot = true;
    this.#folders.set(path, undefined);
  }
}
