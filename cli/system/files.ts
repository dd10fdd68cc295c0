import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

export const configFolder = () => join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "muster");

export const dataFolder = () => join(process.env.XDG_DATA_HOME || join(homedir(), ".local", "share"), "muster");

export function readIfPresent(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw new Error(`can't read ${path}: ${(error as Error).message}`);
  }
}

/** A JSON object's fields, still to be checked. Text that isn't an object has none. */
export function fieldsOf(json: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(json) };
  } catch {
    return {};
  }
}

export function makePrivateFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** Replaces the file whole or not at all, and nobody else can read it at any moment. */
export function writePrivate(path: string, text: string): void {
  makePrivateFolder(dirname(path));
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, text, { mode: 0o600, flush: true });
  renameSync(draft, path);
}
