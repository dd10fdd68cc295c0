import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { instanceName } from "../instance-name.ts";
import { portInUse, requireFreePorts } from "../ports.ts";
import type { Launch, Observation, Owner, Runtime } from "../runtime.ts";
import { DEFAULT_DOCKER_HOST } from "./address.ts";
import { containerConfig, wholeSeconds } from "./container-config.ts";
import { Engine } from "./engine.ts";
import { allow, blockedPort, Refusal } from "./errors.ts";
import { followEvents } from "./events.ts";
import { Images, imageOf } from "./images.ts";
import { containerPath, type Inspection, inspect, stateOf } from "./inspect.ts";
import { Inventory } from "./inventory.ts";
import { readLabels } from "./labels.ts";

const OBSERVE_MS = 20_000;
const KILL_MS = 60_000;
const NAME_RELEASE_MS = 10_000;

const HasId = z.object({ Id: z.string() });
const Info = z.object({ LoggingDriver: z.string().optional() });

/** Runs tasks as containers, on Docker or on Podman. */
export class DockerRuntime implements Runtime {
  readonly name = "docker";
  readonly #engine: Engine;
  readonly #images: Images;
  readonly #inventory: Inventory;

  constructor(dockerHost: string | undefined) {
    this.#engine = new Engine(dockerHost || DEFAULT_DOCKER_HOST);
    this.#images = new Images(this.#engine);
    this.#inventory = new Inventory(this.#engine);
  }

  async observe(owner: Owner): Promise<Observation> {
    const signal = AbortSignal.timeout(OBSERVE_MS);
    try {
      const { version, isPodman } = await this.#engine.handshake();
      const instances = await this.#inventory.list(owner, signal);
      // Docker makes its default network anew at each start. Asked for after the list, its id is
      // never older than an exit in that list.
      const bridge = await this.#engine.read(HasId, "/networks/bridge", { signal }).catch(allow(404));
      return { version: isPodman ? `podman ${version}` : version, epoch: bridge?.Id ?? "", instances };
    } catch (cause) {
      if (!(cause instanceof Refusal)) throw cause;
      throw new Error(`the Docker engine at ${this.#engine.dockerHost} fails: ${cause.message}`, { cause });
    }
  }

  watch(owner: Owner, onChange: () => void): () => void {
    const watching = new AbortController();
    const changed = (id?: string) => {
      this.#inventory.doubt(id);
      onChange();
    };
    void followEvents(this.#engine, owner, changed, watching.signal);
    return () => watching.abort();
  }

  async prepare({ template }: Launch, signal: AbortSignal): Promise<void> {
    await this.#images.ensure(imageOf(template), signal);
  }

  async create(owner: Owner, launch: Launch): Promise<string> {
    await this.#requireBindSources(launch);
    const name = instanceName(owner, launch);
    const body = containerConfig(owner, launch, await this.#engine.read(Info, "/info"));
    const deadline = performance.now() + NAME_RELEASE_MS;
    for (;;) {
      try {
        return (await this.#engine.read(HasId, "/containers/create", { method: "POST", query: { name }, body })).Id;
      } catch (error) {
        // Docker says this with a 409, and Podman with a 500.
        const nameIsTaken = error instanceof Refusal && /name .* is already in use/.test(error.message);
        if (!nameIsTaken || performance.now() > deadline) throw error;
        const holder = await inspect(this.#engine, name);
        if (holder && holder.State.Status !== "removing") {
          if (readLabels(owner, holder.Config.Labels)) return holder.Id;
          throw error;
        }
        await sleep(50);
      }
    }
  }

  async start(id: string, launch: Launch): Promise<void> {
    const container = await inspect(this.#engine, id);
    if (!container) throw new Error("its container was removed");
    const state = stateOf(container.State.Status);
    if (state === "running") return;
    if (state === "paused") return this.#post(id, "unpause");
    if (container.State.Status === "dead") {
      await this.remove(id);
      throw new Error("the engine had given its container up for dead");
    }

    if (launch.template.network === "bridge") await this.#reconnect(container);
    else if (this.#engine.isLocal) await requireFreePorts(launch);
    await this.#post(id, "start").catch((error: Error) => {
      const port = blockedPort(error.message, launch.hostPorts);
      throw port === undefined ? error : portInUse(port);
    });
  }

  async stop(id: string, graceMs: number): Promise<void> {
    const signal = AbortSignal.timeout(Math.ceil(Math.max(0, graceMs)) + KILL_MS);
    // Docker resumes a paused container to stop it. Podman refuses.
    const { isPodman } = await this.#engine.handshake();
    if (isPodman && (await inspect(this.#engine, id))?.State.Status === "paused") await this.#post(id, "unpause");
    const query = { t: String(wholeSeconds(graceMs)) };
    await this.#post(id, "stop", { query, signal }).catch(allow(404));
  }

  async remove(id: string): Promise<void> {
    await this.#engine.send(containerPath(id), { method: "DELETE" }).catch(allow(404));
  }

  async #post(id: string, action: string, call?: { query?: Record<string, string>; signal?: AbortSignal }) {
    try {
      await this.#engine.send(`${containerPath(id)}/${action}`, { method: "POST", ...call });
    } finally {
      this.#inventory.doubt(id);
    }
  }

  /** Docker 29 drops a container's network when a start fails, and would then start it with no ports. */
  async #reconnect({ Id, NetworkSettings }: Inspection): Promise<void> {
    const networks = NetworkSettings?.Networks;
    if (!networks || Object.keys(networks).length > 0) return;
    await this.#engine.send("/networks/bridge/connect", { method: "POST", body: { Container: Id } });
  }

  /** Docker refuses a missing source itself. Podman would make an empty folder, and hide the mistake. */
  async #requireBindSources({ template }: Launch): Promise<void> {
    if (!(await this.#engine.handshake()).isPodman || !this.#engine.isLocal) return;
    for (const { type, source = "" } of template.mounts ?? []) {
      if (type === "bind" && !existsSync(source)) throw new Error(`bind source path does not exist: ${source}`);
    }
  }
}
