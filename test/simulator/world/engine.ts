import {
  type Instance,
  type Launch,
  type Owner,
  PortInUseError,
  type Runtime,
} from "../../../agent/runtimes/runtime.ts";
import { taskKey } from "../../../schemas/sync.ts";
import type { Context } from "./context.ts";

export interface Container extends Instance {
  owner: Owner;
  launch: Launch;
  starts: number;
}

const AWAY = "can't reach the Docker engine";

/**
 * One host's container engine. An image's name says how it behaves: `missing` can't be pulled,
 * `crash` exits 1, `once` exits 0, and `stubborn` ignores its stop signal.
 */
export class Engine implements Runtime {
  readonly name = "docker";
  readonly containers = new Map<string, Container>();
  /** Host ports that other programs hold. */
  readonly squattedPorts = new Set<number>();
  readonly images = new Set<string>();
  isUp = true;
  registryIsUp = true;
  pulls = 0;
  /** How many times a container was created, started, stopped or removed. */
  changes = 0;
  onStart = (_container: Container) => {};

  readonly #watchers = new Set<() => void>();
  #epoch = 0;

  constructor(
    private readonly context: Context,
    private readonly host: string,
  ) {}

  running(service?: string): Container[] {
    return [...this.containers.values()].filter(
      (one) => one.state === "running" && one.service === (service ?? one.service),
    );
  }

  /** With `liveRestore`, its containers run on. Otherwise they exit 0, a moment before its socket closes. */
  shutDown({ liveRestore = false } = {}): void {
    if (!liveRestore) for (const container of this.running()) this.exit(container, 0);
    this.isUp = false;
    if (!liveRestore) this.#epoch += 1;
    this.#notify();
  }

  startUp(): void {
    this.isUp = true;
    this.#notify();
  }

  exit(container: Container, exitCode: number, outOfMemory = false): void {
    if (container.state !== "running") return;
    Object.assign(container, { state: "exited", exitCode, outOfMemory });
    this.#changed(container, `exits ${exitCode}`);
  }

  destroy(container: Container): void {
    this.exit(container, 137);
    if (this.containers.delete(container.id)) this.#changed(container, "is removed");
  }

  watch(_owner: Owner, onChange: () => void): () => void {
    this.#watchers.add(onChange);
    return () => this.#watchers.delete(onChange);
  }

  observe({ clusterId, node }: Owner) {
    return this.#call(false, () => ({
      version: "simulated",
      epoch: String(this.#epoch),
      instances: [...this.containers.values()]
        .filter(({ owner }) => owner.clusterId === clusterId && owner.node === node)
        .map((container) => ({ ...container })),
    }));
  }

  async prepare({ template: { image = "" } }: Launch, signal: AbortSignal): Promise<void> {
    if (await this.#call(false, () => this.images.has(image))) return;
    this.pulls += 1;
    await this.#wait(this.context.random.between(50, 1_500));
    signal.throwIfAborted();
    await this.#call(true, () => {
      if (!this.registryIsUp) throw new Error("connection refused by the registry");
      if (image.includes("missing")) throw new Error(`manifest for ${image} not found`);
      this.images.add(image);
    });
  }

  create(owner: Owner, launch: Launch): Promise<string> {
    return this.#call(true, () => {
      const { service, slot, specHash, hostPorts, template } = launch;
      const twin = [...this.containers.values()].find(
        (other) => taskKey(other) === taskKey(launch) && other.owner.node === owner.node,
      );
      if (twin) throw new Error("the container's name is in use");
      const { stopGraceMs, fenceAfterMs } = template;
      const labels = { service, slot, specHash, hostPorts, stopGraceMs, fenceAfterMs };
      const container: Container = {
        ...labels,
        id: this.context.random.id(),
        state: "created",
        owner,
        launch,
        starts: 0,
      };
      this.containers.set(container.id, container);
      this.#changed(container, "is created");
      return container.id;
    });
  }

  start(id: string): Promise<void> {
    return this.#call(true, () => {
      const container = this.containers.get(id);
      if (!container) throw new Error("no such container");
      if (container.state === "running") return;
      const held = [...this.squattedPorts, ...this.running().flatMap(({ hostPorts }) => hostPorts)];
      const port = container.hostPorts.find((wanted) => held.includes(wanted));
      if (port !== undefined) throw new PortInUseError(port, `port ${port} is already in use`);
      Object.assign(container, { state: "running", exitCode: undefined, outOfMemory: false });
      const start = ++container.starts;
      this.#changed(container, "starts");
      this.onStart(container);
      const code = /crash|once/.exec(container.launch.template.image ?? "")?.[0];
      if (!code) return;
      this.context.time.after(100, () => container.starts === start && this.exit(container, code === "once" ? 0 : 1));
    });
  }

  async stop(id: string, graceMs: number): Promise<void> {
    const container = await this.#call(false, () => this.containers.get(id));
    if (container?.state !== "running") return;
    const stubborn = container.launch.template.image?.includes("stubborn");
    const start = container.starts;
    await this.#wait(stubborn ? graceMs : Math.min(graceMs, this.context.random.between(5, 100)));
    if (container.starts === start) this.exit(container, stubborn ? 137 : 0);
  }

  remove(id: string): Promise<void> {
    return this.#call(true, () => {
      const container = this.containers.get(id);
      if (container?.state === "running") throw new Error("the container is running");
      if (container) this.destroy(container);
    });
  }

  #wait(delayMs: number): Promise<void> {
    return new Promise((resolve) => this.context.time.after(delayMs, resolve));
  }

  /** The answer takes time to come back, so it may be out of date, or be lost after the work was done. */
  async #call<T>(canFail: boolean, work: () => T): Promise<T> {
    const { random, rates } = this.context;
    if (!this.isUp) throw new Error(AWAY);
    const result = work();
    await this.#wait(random.between(1, 30));
    if (canFail && random.chance(rates.failedEngineCall)) throw new Error("the engine didn't answer in time");
    return result;
  }

  #changed(container: Container, what: string): void {
    this.changes += 1;
    this.context.trace(
      `${this.host}: ${container.service}.${container.slot} (${container.launch.template.image}) ${what}`,
    );
    if (this.isUp) this.#notify();
  }

  #notify(): void {
    for (const watcher of this.#watchers) this.context.time.after(1, watcher);
  }
}
