import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { readIfPresent, writePrivate } from "../files.ts";

export interface Secrets {
  MUSTER_ADMIN_TOKEN: string;
  MUSTER_KEY: string;
}

export const newSecret = () => randomBytes(32).toString("hex");

export const adminTokenPath = (folder: string) => join(folder, "admin-token");

/** Each from the environment, which is never copied to disk, or else from the folder, where it is made once. */
export function loadSecrets(folder: string): Secrets {
  return {
    MUSTER_ADMIN_TOKEN: process.env.MUSTER_ADMIN_TOKEN || keptSecret(adminTokenPath(folder)),
    MUSTER_KEY: process.env.MUSTER_KEY || keptSecret(join(folder, "key")),
  };
}

function keptSecret(path: string): string {
  const kept = readIfPresent(path)?.trim();
  if (kept === "") throw new Error(`${path} is empty: restore it from a backup, or delete it to have a new one made`);
  if (kept !== undefined) return kept;
  const secret = newSecret();
  writePrivate(path, `${secret}\n`);
  return secret;
}
