// A container's files, through the engine, so that its image needs no `tar`.
import { posix } from "node:path";
import * as z from "zod";
import type { Found } from "../../archive/paths.ts";
import type { TaskFileSystem } from "../access.ts";
import { readText } from "../engine-api/body.ts";
import type { Engine } from "../engine-api/engine.ts";
import { allow } from "../engine-api/errors.ts";
import { parseJson } from "../json.ts";
import { containerPath } from "./inspect.ts";

const Stat = z.object({ mode: z.number(), linkTarget: z.string().optional() });
const STAT_MS = 60_000;

/** From the bits of Go's `FileMode`. */
function typeOf(mode: number): Found["type"] {
  if (mode & (1 << 31)) return "folder";
  if (mode & (1 << 27)) return "link";
  return mode & (0b111 << 24) ? "special" : "file";
}

export function filesIn(engine: Engine, id: string): TaskFileSystem {
  const route = `${containerPath(id)}/archive`;

  async function look(given: string, { follow }: { follow: boolean }): Promise<Found | undefined> {
    const path = posix.resolve("/", given);
    // An answer to HEAD has no message, and for a path that leads through a file Docker's is a 500.
    const call = { method: "HEAD", query: { path }, silenceMs: STAT_MS } as const;
    const response = await engine.bytes(route, call).catch(allow(404, 500));
    const header = response?.resume().headers["x-docker-container-path-stat"];
    const stat = parseJson(Stat, Buffer.from(`${header ?? ""}`, "base64").toString());
    if (!stat) return undefined;
    const type = typeOf(stat.mode);
    // Podman follows a link whether or not it is asked to. Either engine has resolved the target all the way.
    const isFollowed = type === "link" && (follow || (await engine.handshake()).isPodman);
    return isFollowed ? look(stat.linkTarget ?? "", { follow: false }) : { path, type };
  }

  return {
    look,
    pack: (path, isFolder, signal) =>
      engine.bytes(route, { query: { path: isFolder ? `${path.replace(/\/$/, "")}/.` : path }, signal, silenceMs: 0 }),
    async unpack(path, upload, signal) {
      const [query, headers] = [{ path, noOverwriteDirNonDir: "true" }, { "content-type": "application/x-tar" }];
      await readText(await engine.bytes(route, { method: "PUT", query, headers, upload, signal, silenceMs: 0 }));
    },
  };
}
