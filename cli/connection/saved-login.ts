import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { configFolder, fieldsOf, readIfPresent, writePrivate } from "../system/files.ts";

export interface Login {
  url: string;
  token: string;
  cluster: string;
  insecure: boolean;
}

export const loginPath = () => join(configFolder(), "config.json");

export function readLogin(): Login | undefined {
  const json = readIfPresent(loginPath());
  if (json === undefined) return undefined;
  const { url, token, cluster = "default", insecure = false } = fieldsOf(json);
  if (typeof url !== "string" || typeof token !== "string" || typeof cluster !== "string") {
    throw new Error(`${loginPath()} is damaged: replace it with "muster login", or remove it with "muster logout"`);
  }
  return { url, token, cluster, insecure: insecure === true };
}

export const hasLogin = () => existsSync(loginPath());

export function saveLogin(login: Login): void {
  writePrivate(loginPath(), `${JSON.stringify(login, null, 2)}\n`);
}

export function removeLogin(): void {
  rmSync(loginPath(), { force: true });
}
