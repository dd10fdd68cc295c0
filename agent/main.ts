import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { printable } from "../schemas/text.ts";
import { VERSION } from "../schemas/version.ts";
import { announceLeaving, announceStopped, removeTasks, runAgent } from "./agent.ts";
import { messageOf } from "./environment.ts";
import { hostEnvironment } from "./host/index.ts";
import { FolderInUseError, lockFolder } from "./lock.ts";
import { configFor, HELP, type Options, parseOptions, UsageError } from "./options.ts";
import { DockerRuntime } from "./runtimes/docker/index.ts";
import { ProcessRuntime } from "./runtimes/process/index.ts";
import { Saved } from "./saved.ts";

const EVICTION_TIMEOUT_MS = 15_000;

/** The agent's command line. Returns the exit status. */
export async function main(args: string[]): Promise<number> {
  try {
    const options = parseOptions(args, process.env);
    if (options.help || options.version) {
      process.stdout.write(options.help ? HELP : `${VERSION}\n`);
      return 0;
    }
    return await (options.leave ? leave(options) : run(options));
  } catch (error) {
    const usage = error instanceof UsageError;
    process.stderr.write(`error: ${printable(messageOf(error))}${usage ? " (see `muster agent --help`)" : ""}\n`);
    return usage ? 2 : 1;
  }
}

function setUp({ folder, secretsFolder }: Options) {
  const processFolder = join(folder, "processes");
  const docker = new DockerRuntime(process.env.DOCKER_HOST || undefined, { folder, secretsFolder });
  const processes = new ProcessRuntime(processFolder);
  const env = hostEnvironment(folder, [docker, processes]);
  return { env, docker, processes, hasRunProcesses: existsSync(processFolder), saved: new Saved(env.disk, env.log) };
}

async function run(options: Options): Promise<number> {
  const { env, docker, processes, hasRunProcesses, saved } = setUp(options);
  const identity = saved.identity();
  const config = configFor(options, identity);
  const unlock = lockFolder(options.folder);
  const stopping = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => stopping.abort());
  stopping.signal.addEventListener("abort", () => env.transport.close());
  try {
    // Processes from a run that allowed them would otherwise go on for ever, unwatched.
    const allowed = options["allow-process"];
    if (identity && hasRunProcesses && !allowed) await removeTasks({ ...env, runtimes: [processes] }, saved, identity);
    const ending = await runAgent(allowed ? env : { ...env, runtimes: [docker] }, saved, config, stopping.signal);
    if (ending === "stopped") env.log("info", "the agent has stopped; its tasks run on");
    else
      env.log(
        "info",
        `node ${config.name} ${ending === "left" ? "has left" : "was removed"}, and its tasks have stopped`,
      );
    return ending === "removed" ? 1 : 0;
  } finally {
    env.transport.close();
    unlock();
  }
}

async function leave(options: Options): Promise<number> {
  const { env, saved } = setUp(options);
  const identity = saved.identity();
  if (!identity) throw new Error(`no node has its state in ${options.folder}: name the agent's folder with --data`);
  try {
    await announceLeaving(env, saved, identity);
  } catch (error) {
    if (!options.force)
      throw new Error(`${messageOf(error)}. Nothing was changed; --force cleans this host up regardless`);
    env.log("warn", `the control plane wasn't told, and will see the node as down: ${messageOf(error)}`);
  }
  const unlock = await evictAgent(options.folder);
  try {
    await removeTasks(env, saved, identity)
      .then(() => announceStopped(env, identity))
      .catch((error: unknown) => {
        if (!options.force)
          throw new Error(`the node has left, but ${messageOf(error)}. Run this again once that is mended`);
        env.log("warn", messageOf(error));
      });
    saved.removeAll();
  } finally {
    unlock();
  }
  process.stdout.write(`node ${identity.name} has left cluster ${identity.cluster}\n`);
  return 0;
}

/** Takes the folder over. A running agent usually hears that it has left, and ends by itself. */
async function evictAgent(folder: string): Promise<() => void> {
  const began = performance.now();
  for (let asked = false; ; await delay(25)) {
    try {
      return lockFolder(folder);
    } catch (error) {
      const waitedMs = performance.now() - began;
      if (!(error instanceof FolderInUseError) || waitedMs > EVICTION_TIMEOUT_MS) throw error;
      if (asked || waitedMs < 1_000) continue;
      asked = true;
      for (const signal of ["SIGTERM", "SIGCONT"]) signalIfAlive(error.pid, signal);
    }
  }
}

function signalIfAlive(pid: number, signal: string): void {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
  }
}
