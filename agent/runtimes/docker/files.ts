// A container's files, through the engine, so that its image needs no `tar`.
import { posix } from "node:path";
import * as z from "zod";
import type { Found } from "../../archive/paths.ts";
import type { Target, TaskFileSystem } from "../access.ts";
import { readText } from "../engine-api/body.ts";
import type { Engine } from "../engine-api/engine.ts";
import { allow } from "../engine-api/errors.ts";
import { parseJson } from "../json.ts";
import type { Launch } from "../runtime.ts";
import { containerPath } from "./inspect.ts";

const Stat = z.object({ mode: z.number(), linkTarget: z.string().optional() });
const STAT_MS = 60_000;

/** From the bits of Go's `FileMode`. */
function typeOf(mode: number): Found["type"] {
  if (mode & (1 << 31)) return "folder";
  if (mode & (1 << 27)) return "link";
  return mode & (0b111 << 24) ? "special" : "file";
}

/** Docker would use the folder beneath such a mount, which the task never sees, and report success. */
function requireOnDisk({ template: { mounts = [] }, files = [] }: Launch, path: string): void {
  const kernels = ["/dev", "/proc", "/sys"].map((target) => ({ type: "tmpfs", target }));
  const all = [...kernels, ...mounts, ...files.map(({ target }) => ({ type: "bind", target }))];
  const above = all.filter(({ target }) => `${path}/`.startsWith(posix.join(target, "/")));
  const mount = above.sort((a, b) => a.target.length - b.target.length).at(-1);
  if (mount?.type !== "tmpfs") return;
  throw new Error(
    `${mount.target} is in memory, where Docker can't copy to or from: use "muster exec -i" with cat or tar`,
  );
}

export function filesIn(engine: Engine, { id, launch }: Target): TaskFileSystem {
  const route = `${containerPath(id)}/archive`;

  /** Podman reads the path as a pattern, so that [id].js would be i.js. */
  const literally = async (path: string) =>
    (await engine.handshake()).isPodman ? path.replace(/[*?[\\]/g, "\\$&") : path;

  async function look(given: string, { follow }: { follow: boolean }): Promise<Found | undefined> {
    const path = posix.resolve("/", given);
    const { isPodman } = await engine.handshake();
    if (!isPodman) requireOnDisk(launch, path);
    // An answer to HEAD has no message, and for a path that leads through a file Docker's is a 500.
    const call = { method: "HEAD", query: { path: await literally(path) }, silenceMs: STAT_MS } as const;
    const response = await engine.bytes(route, call).catch(allow(404, 500));
    const header = response?.resume().headers["x-docker-container-path-stat"];
    const stat = parseJson(Stat, Buffer.from(`${header ?? ""}`, "base64").toString());
    if (!stat) return undefined;
    const type = typeOf(stat.mode);
    // Podman follows a link whether or not it is asked to. Either engine has resolved the target all the way.
    const isFollowed = type === "link" && (follow || isPodman);
    return isFollowed ? look(stat.linkTarget ?? "", { follow: false }) : { path, type };
  }

  return {
    look,
    async pack(path, isFolder, signal) {
      const query = { path: await literally(isFolder ? `${path.replace(/\/$/, "")}/.` : path) };
      return engine.bytes(route, { query, signal, silenceMs: 0 });
    },
    unpack: (path, archive, signal) => unpackInto(engine, id, path, archive, signal),
  };
}

export async function unpackInto(
  engine: Engine,
  id: string,
  path: string,
  upload: AsyncIterable<Uint8Array>,
  signal: AbortSignal,
) {
  const [query, headers] = [{ path, noOverwriteDirNonDir: "true" }, { "content-type": "application/x-tar" }];
  const call = { method: "PUT", query, headers, upload, signal, silenceMs: 0 } as const;
  await readText(await engine.bytes(`${containerPath(id)}/archive`, call));
}
