import { type ClientOptions, MusterClient } from "../../client/index.ts";
import { controlPlaneUrl } from "../../schemas/primitives/url.ts";
import { messageOf, UsageError } from "../system/failure.ts";
import { paint } from "../terminal/line.ts";
import { note } from "../terminal/output.ts";
import { runningDev } from "./dev-record.ts";
import { lightFetch } from "./light-fetch.ts";
import { hasLogin, type Login, readLogin } from "./saved-login.ts";

export interface ConnectionFlags {
  url?: string | undefined;
  token?: string | undefined;
  cluster?: string | undefined;
  insecure?: boolean | undefined;
}

/** What the flags say, and the environment where they are silent. */
export function stated(flags: ConnectionFlags): ConnectionFlags {
  const { MUSTER_URL, MUSTER_TOKEN, MUSTER_CLUSTER, MUSTER_INSECURE } = process.env;
  const url = flags.url ?? (MUSTER_URL || undefined);
  return {
    url: url === undefined ? undefined : asUsage(() => controlPlaneUrl(url, true)),
    token: flags.token ?? (MUSTER_TOKEN || undefined),
    cluster: flags.cluster ?? (MUSTER_CLUSTER || undefined),
    insecure: flags.insecure ?? (MUSTER_INSECURE ? ["1", "true"].includes(MUSTER_INSECURE) : undefined),
  };
}

/** Flags, then the environment, then a running `muster dev`, then the saved login. */
export function resolveConnection(flags: ConnectionFlags): Login {
  const given = stated(flags);
  const known = given.url && given.token ? undefined : knownLogin(given.url);
  const url = given.url ?? known?.url;
  const token = given.token ?? known?.token;
  if (url === undefined) {
    throw new Error('not logged in: run "muster login", set MUSTER_URL and MUSTER_TOKEN, or try "muster dev"');
  }
  if (token === undefined) throw new Error(`no token for ${url}: run "muster login", or set MUSTER_TOKEN`);
  return {
    url,
    token,
    cluster: given.cluster ?? known?.cluster ?? "default",
    insecure: given.insecure ?? known?.insecure ?? false,
  };
}

/** A stored token is only ever offered for the URL that it was stored with. */
function knownLogin(url: string | undefined): Login | undefined {
  const dev = runningDev();
  if (dev && (url === undefined || url === dev.url)) {
    if (url === undefined && hasLogin()) {
      note(paint("faint", `Using the running "muster dev" at ${dev.url}, not your saved login.`));
    }
    return { url: dev.url, token: dev.token, cluster: "default", insecure: true };
  }
  const saved = readLogin();
  return url === undefined || url === saved?.url ? saved : undefined;
}

export function clientFor(login: ClientOptions): MusterClient {
  return asUsage(() => new MusterClient({ ...login, fetch: lightFetch }));
}

/** The client that a command's connection flags lead to, wherever on its line they were given. */
export function connect(command: { optsWithGlobals(): ConnectionFlags }, cluster?: string): MusterClient {
  const login = resolveConnection(command.optsWithGlobals());
  return clientFor({ ...login, cluster: cluster ?? login.cluster });
}

function asUsage<T>(attempt: () => T): T {
  try {
    return attempt();
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}
