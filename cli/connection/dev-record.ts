// How commands in other terminals find a running `muster dev`.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { bootId, startTimeOf } from "../../agent/host/process-identity.ts";
import { configFolder, fieldsOf, readIfPresent, writePrivate } from "../system/files.ts";

export interface Dev {
  url: string;
  token: string;
  /** Temporary, and holds everything else of it. */
  folder: string;
}

export const recordFolder = () => join(configFolder(), "dev");
const recordPath = () => join(recordFolder(), "cluster.json");

const identityOf = (pid: number) => `${bootId()}/${startTimeOf(pid)}`;

export function saveRecord(dev: Dev): void {
  writePrivate(recordPath(), JSON.stringify({ ...dev, pid: process.pid, identity: identityOf(process.pid) }));
}

export function removeRecord(): void {
  rmSync(recordPath(), { force: true });
}

export function readRecord(): (Dev & { running: boolean }) | undefined {
  const { url, token, folder, pid, identity } = fieldsOf(readIfPresent(recordPath()) ?? "");
  if (typeof url !== "string" || typeof token !== "string" || typeof folder !== "string") return undefined;
  return { url, token, folder, running: identity === identityOf(Number(pid)) };
}

export function runningDev(): Dev | undefined {
  const record = readRecord();
  return record?.running ? record : undefined;
}
