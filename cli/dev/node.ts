import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { fieldsOf, makePrivateFolder, readIfPresent } from "../system/files.ts";
import { ifAbandoned } from "../system/watchdog.ts";

/** The built command, which this code is bundled beside. */
export const MUSTER = fileURLToPath(new URL("muster.js", import.meta.url));

export const nodesFolder = (folder: string) => join(folder, "nodes");

export interface DevNodeOptions {
  name: string;
  folder: string;
  url: string;
  joinToken: string;
  onChange(): void;
}

/** One pretend host: a real agent, in a child process. */
export class DevNode {
  readonly name: string;
  readonly #options: DevNodeOptions;
  readonly #logPath: string;
  #agent: ChildProcess | undefined;
  #stopping: Promise<unknown> | undefined;
  /** Why the agent ended, if nobody asked it to. */
  failure: string | undefined;

  constructor(options: DevNodeOptions) {
    this.name = options.name;
    this.#options = options;
    this.#logPath = join(options.folder, `${options.name}.log`);
  }

  get running(): boolean {
    return this.#agent !== undefined;
  }

  async start(): Promise<void> {
    await this.#stopping;
    if (this.#agent) return;
    const { name, folder, url, joinToken, onChange } = this.#options;
    const data = join(nodesFolder(folder), name);
    makePrivateFolder(data);

    const log = openSync(this.#logPath, "a");
    const flags = ["--url", url, "--name", name, "--data", data, "--allow-process", "--insecure"];
    this.#agent = spawn(process.execPath, [MUSTER, "agent", ...flags], {
      env: { ...process.env, MUSTER_TOKEN: joinToken },
      stdio: ["ignore", log, log],
      // Out of Ctrl-C's reach, so that shutting down happens in order.
      detached: true,
    });
    closeSync(log);

    const standDown = ifAbandoned(["kill", `${this.#agent.pid}`]);
    this.failure = undefined;
    this.#agent.once("exit", (code, signal) => {
      standDown();
      if (!this.#stopping) this.failure = signal ?? this.#lastWords() ?? `exit status ${code}`;
      this.#agent = undefined;
      this.#stopping = undefined;
      onChange();
    });
    onChange();
  }

  /** The node's tasks go on running, as they would on a host that is cut off. */
  async stop(): Promise<void> {
    if (!this.#agent) return;
    this.#stopping ??= once(this.#agent, "exit");
    this.#agent.kill("SIGTERM");
    await this.#stopping;
  }

  #lastWords(): string | undefined {
    const line = readIfPresent(this.#logPath)?.trim().split("\n").at(-1);
    const { message } = fieldsOf(line ?? "");
    return typeof message === "string" ? message : line || undefined;
  }
}
