import * as z from "zod";
import type { Labels } from "../schemas/primitives/text.ts";
import { call, isDismissal } from "./control-plane/client.ts";
import { join } from "./membership/join.ts";
import { sleep } from "./platform/backoff.ts";
import type { Environment } from "./platform/platform.ts";
import type { Identity, StateFiles } from "./storage/state-files.ts";
import { SyncLoop } from "./sync/sync-loop.ts";
import { Converger } from "./tasks/converger.ts";

const LEAVE_TIMEOUT_MS = 10_000;
const STOPPED_TIMEOUT_MS = 2_000;
const CLEAR_RETRY_MS = 1_000;

export interface AgentConfig {
  url: string;
  cluster: string;
  name: string;
  labels: Labels;
  /** Needed only until the node has joined. */
  joinToken?: string | undefined;
}

/** `stopped` leaves the tasks running, and the other two leave nothing. */
export type Ending = "stopped" | "left" | "removed";

export async function runAgent(
  env: Environment,
  stateFiles: StateFiles,
  config: AgentConfig,
  signal: AbortSignal,
): Promise<Ending> {
  const { url, cluster, name, labels, joinToken } = config;
  let identity = stateFiles.identity();
  if (!identity && joinToken === undefined) throw new Error("this host hasn't joined a cluster: pass --token");
  identity ??= await join(env, stateFiles, { url, cluster, token: joinToken ?? "" }, name, signal);
  if (!identity) return "stopped";

  const converger = new Converger(env, stateFiles, identity);
  try {
    const earlier = stateFiles.read("dismissal");
    let ending = earlier?.nodeId === identity.nodeId ? earlier.ending : undefined;
    if (ending) {
      env.log("warn", `node ${identity.name} is no longer a member, so what is left of its tasks is being removed`);
      converger.open();
    } else {
      const loop = new SyncLoop(env, stateFiles, converger, { identity: { ...identity, url }, labels, joinToken });
      converger.open();
      const dismissal = await loop.run(signal);
      if (!dismissal) return "stopped";
      env.log("warn", `${dismissal.message}, so its tasks are being stopped`);
      ending = dismissal.code === "node_left" ? "left" : "removed";
      identity = loop.identity;
      stateFiles.write("dismissal", { nodeId: identity.nodeId, ending });
    }

    stateFiles.remove("assignments", "configs", "lease");
    if (!(await clearPatiently(env, converger, signal))) return "stopped";
    if (ending === "left") await announceStopped(env, { ...identity, url });
    stateFiles.removeAll();
    return ending;
  } finally {
    converger.close();
  }
}

async function clearTasksAndNetwork(converger: Converger): Promise<string[]> {
  converger.network?.withdraw();
  const obstacles = await converger.clear();
  return [...obstacles, ...((await converger.network?.clear()) ?? [])];
}

/** An engine that is away may come back with our containers, so this waits for it. False when aborted. */
async function clearPatiently(env: Environment, converger: Converger, signal: AbortSignal): Promise<boolean> {
  const aborted = new Promise<undefined>((resolve) => signal.addEventListener("abort", () => resolve(undefined)));
  for (let tries = 0; !signal.aborted; tries++) {
    const obstacles = await Promise.race([clearTasksAndNetwork(converger), aborted]);
    if (obstacles?.length === 0) return true;
    if (obstacles && tries === 0) env.log("warn", `will keep trying to remove ${obstacles.join("; ")}`);
    await sleep(env.clock, CLEAR_RETRY_MS, signal);
  }
  return false;
}

/** Tells the control plane that the node leaves. Throws unless the node is now known not to be a member. */
export async function announceLeaving(
  { transport }: Environment,
  stateFiles: StateFiles,
  identity: Identity,
): Promise<void> {
  const request = { route: "leave", body: {}, answer: z.undefined(), timeoutMs: LEAVE_TIMEOUT_MS };
  const reply = await call(transport, identity, request);
  if (!reply.ok && !isDismissal(reply) && reply.code !== "node_unknown") throw new Error(reply.message);
  stateFiles.write("dismissal", { nodeId: identity.nodeId, ending: "left" });
}

/** Tells it that the tasks are gone, so that their replacements needn't wait for leases. If this fails, they wait. */
export async function announceStopped({ transport }: Environment, identity: Identity): Promise<void> {
  const request = { route: "leave?stopped=true", body: {}, answer: z.undefined(), timeoutMs: STOPPED_TIMEOUT_MS };
  await call(transport, identity, request);
}

/** Stops and removes all of a node's tasks in these runtimes, and its network, while no agent runs. Throws if any remains. */
export async function removeTasks(env: Environment, stateFiles: StateFiles, identity: Identity): Promise<void> {
  const converger = new Converger(env, stateFiles, identity);
  try {
    const cleared = clearTasksAndNetwork(converger);
    converger.open();
    const obstacles = await cleared;
    if (obstacles.length > 0) throw new Error(`can't remove ${obstacles.join("; ")}`);
  } finally {
    converger.close();
  }
}
