// Finding the Worker's admin token among what this machine has, and logging in with it.
import { ApiError } from "../../client/index.ts";
import type { Identity } from "../../schemas/api/token.ts";
import { clientFor } from "../connection/connection.ts";
import { runningDev } from "../connection/dev-record.ts";
import { type Login, readLogin, saveLogin } from "../connection/saved-login.ts";
import { note, warning } from "../terminal/output.ts";
import type { Deployment } from "./deployment.ts";

export async function identityOf(url: string, token: string): Promise<Identity | undefined> {
  try {
    return await clientFor({ url, token }).identity();
  } catch (error) {
    if (error instanceof ApiError && error.code === "unauthorized") return undefined;
    throw error;
  }
}

/** Another machine may have replaced it, so the control plane is asked which one is right. */
export async function findAdminToken(deployment: Deployment, url: string): Promise<string | undefined> {
  const saved = usableLogin();
  const candidates = [
    deployment.read("admin-token.next"),
    deployment.read("admin-token"),
    process.env.MUSTER_ADMIN_TOKEN?.trim(),
    saved?.url === url ? saved.token : undefined,
  ];
  for (const token of new Set(candidates)) {
    if (token && /^[!-~]+$/.test(token) && (await identityOf(url, token))?.cluster === null) return token;
  }
  return undefined;
}

/** Leaves alone a login that already works here, perhaps with a lesser role. */
export async function logIn(deployment: Deployment, url: string, token: string): Promise<void> {
  const saved = usableLogin();
  if (saved?.url === url && (await identityOf(url, saved.token))) return;
  if (saved && saved.url !== url) {
    // Its token was shown only once, and may be nowhere else.
    deployment.write("previous-login.json", JSON.stringify(saved, null, 2));
    note(`Your login to ${saved.url} is now in ${deployment.path("previous-login.json")}.`);
  }
  saveLogin({ url, token, cluster: saved?.url === url ? saved.cluster : "default", insecure: false });
  note(`Logged in to ${url}.`);
  if (runningDev()) note(warning('commands go to the running "muster dev" until it ends, unless given --url'));
}

/** A damaged one is as good as none, and is replaced. */
export function usableLogin(): Login | undefined {
  try {
    return readLogin();
  } catch {
    return undefined;
  }
}
