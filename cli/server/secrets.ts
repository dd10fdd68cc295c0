import { randomBytes } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { readIfPresent, writePrivate } from "../system/files.ts";

export interface Secrets {
  MUSTER_ADMIN_TOKEN: string;
  MUSTER_KEY: string;
}

export const newSecret = () => randomBytes(32).toString("hex");

export const adminTokenPath = (folder: string) => join(folder, "admin-token");

export const objectsPath = (folder: string) => join(folder, "objects");

/** Each from the environment, which is never copied to disk, or else from the folder, where it is made once. */
export function loadSecrets(folder: string): Secrets {
  return {
    MUSTER_KEY: process.env.MUSTER_KEY || keptKey(folder),
    MUSTER_ADMIN_TOKEN: process.env.MUSTER_ADMIN_TOKEN || keptSecret(adminTokenPath(folder)),
  };
}

/** Under a new key the server would seem well, while it refused every node and could read no secret. */
function keptKey(folder: string): string {
  const [path, objects] = [join(folder, "key"), objectsPath(folder)];
  const names = existsSync(objects) ? readdirSync(objects, { recursive: true, encoding: "utf8" }) : [];
  if (!names.some((name) => /[0-9a-f]{64}\.sqlite$/.test(name)) || readIfPresent(path)?.trim()) return keptSecret(path);
  throw new Error(
    `${folder} holds clusters, but not their key: set MUSTER_KEY as it was, or put it in ${path}. ` +
      "If it is lost, a new one will do, but every node must join again and every secret be made again",
  );
}

function keptSecret(path: string): string {
  const kept = readIfPresent(path)?.trim();
  if (kept === "") throw new Error(`${path} is empty: restore it from a backup, or delete it to have a new one made`);
  if (kept !== undefined) return kept;
  const secret = newSecret();
  writePrivate(path, `${secret}\n`);
  return secret;
}
