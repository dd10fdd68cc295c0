// `muster agent join`. It lets a service be set up without the join token, with which a removed node would join
// again at its next start.

import * as z from "zod";
import { call, type Reply } from "../control-plane/client.ts";
import { lockFolder, takeFolderOver } from "../host/folder-lock.ts";
import type { HttpTransport } from "../host/transport.ts";
import { sleep } from "../platform/backoff.ts";
import type { Platform, Request } from "../platform/platform.ts";
import type { Identity, StateFiles } from "../storage/state-files.ts";
import type { AgentConfig } from "./config.ts";
import { claimsOf } from "./config.ts";
import { requestJoin } from "./join.ts";

const TIMEOUT_MS = 10_000;
/** Few, because someone is waiting. */
const TRIES = 3;
const RETRY_MS = 250;

type Host = Platform & { transport: HttpTransport };

/** Resolves once the control plane at the configured URL has this host as a node. */
export async function enrol(env: Host, stateFiles: StateFiles, config: AgentConfig, folder: string): Promise<void> {
  const { url, cluster, name, joinToken: token = "" } = config;
  const old = stateFiles.identity();
  if (old && (await isMember(env, config, old))) return;

  // An agent that runs as a forgotten node is left alone until there is a new identity for it.
  let unlock = old ? undefined : lockFolder(folder);
  try {
    const reply = await persist(env, () => requestJoin(env, stateFiles, { url, cluster, token }, name));
    if (!reply.ok) throw new Error(`can't join: ${reply.message}`);
    unlock ??= await takeFolderOver(folder);
    stateFiles.remove("dismissal");
    if (!old) stateFiles.removeWork();
    stateFiles.completeJoin(reply.value);
  } finally {
    unlock?.();
  }
}

/** False only where the join token can make it a member of its own cluster again. Otherwise this throws. */
async function isMember(env: Host, { url, joinToken }: AgentConfig, identity: Identity): Promise<boolean> {
  // Not a sync, which would take the node over from an agent that is running.
  const post = (request: Request) => env.transport.get({ ...request, url: `${url}/v1/identity` });
  const request = { route: "", body: undefined, answer: z.object({ role: z.literal("node") }), timeoutMs: TIMEOUT_MS };
  const reply = await persist(env, () => call({ post }, { ...identity, url }, request));
  if (reply.ok) return true;
  if (reply.code !== "unauthorized") throw new Error(reply.message);
  if (claimsOf(joinToken).cid === identity.clusterId) return false;
  throw new Error(
    `${url} doesn't know this host as node ${identity.name}: ${reply.message}. Nothing was changed. ` +
      "If it holds this host's cluster, give a join token; to join another cluster, leave or uninstall first",
  );
}

async function persist<T>({ clock }: Platform, attempt: () => Promise<Reply<T>>): Promise<Reply<T>> {
  for (let tries = 1; ; tries++) {
    const reply = await attempt();
    if (reply.ok || reply.definite || tries === TRIES) return reply;
    await sleep(clock, RETRY_MS, new AbortController().signal);
  }
}
