// What the two paths of a copy mean. The rules are those of `docker cp`, at either end.
import { lstat, realpath, stat } from "node:fs/promises";
import { posix } from "node:path";
import type { CopySource } from "../../schemas/protocol/session.ts";

export interface Found {
  /** With any link that was followed resolved. */
  path: string;
  type: "folder" | "file" | "link" | "special";
}

/** Says what is at a path, if anything. */
export type Look = (path: string, options: { follow: boolean }) => Promise<Found | undefined>;

export const lookOnHost: Look = async (path, { follow }) => {
  try {
    const stats = await (follow ? stat : lstat)(path);
    if (stats.isSymbolicLink()) return { path, type: "link" };
    if (!stats.isDirectory() && !stats.isFile()) return { path, type: "special" };
    return { path: await realpath(path), type: stats.isDirectory() ? "folder" : "file" };
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
};

const namesContents = (path: string) => /(?:^|\/)\.\.?\/*$|^\/+$/.test(path);

export const nameOf = (path: string) => (namesContents(path) ? undefined : posix.basename(path));

/** A link is copied as it is, unless the path goes on after it. `FOLDER/.` is the folder's contents. */
export async function findSource(path: string, look: Look): Promise<{ path: string; source: CopySource }> {
  const mustBeFolder = namesContents(path) || path.endsWith("/");
  const found = await look(path, { follow: mustBeFolder });
  if (!found || (mustBeFolder && found.type !== "folder"))
    throw new Error(`there is no ${mustBeFolder ? "folder" : "file or folder"} ${path}`);
  if (found.type === "special") throw new Error(`${path} is a device, a pipe or a socket, which can't be copied`);
  return { path: found.path, source: { name: nameOf(path), isFolder: found.type === "folder" } };
}

/** The folder that a copy goes in, and its name there. That is "." for contents that go straight in. */
export async function findDestination(path: string, source: CopySource, look: Look) {
  const found = await look(path, { follow: true });
  if (found?.type === "folder") return { folder: found.path, name: source.name ?? "." };
  if (found?.type === "special") throw new Error(`${path} is a device, a pipe or a socket, which a copy can't replace`);
  if (found && source.isFolder) throw new Error(`${path} is a file, so a folder can't be copied to it`);
  if (found) return { folder: posix.dirname(found.path), name: posix.basename(found.path) };
  if (namesContents(path) || (path.endsWith("/") && !source.isFolder)) throw new Error(`there is no folder ${path}`);
  const parent = await look(posix.dirname(path), { follow: true });
  if (parent?.type !== "folder") throw new Error(`there is no folder ${posix.dirname(path)}`);
  return { folder: parent.path, name: posix.basename(path) };
}
