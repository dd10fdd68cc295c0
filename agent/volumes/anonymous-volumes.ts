import { LIMITS } from "../../schemas/primitives/limits.ts";
import { MAX_ORPHANED_VOLUMES, type OrphanedVolume, type TaskIdentity } from "../../schemas/protocol/sync.ts";
import { used } from "../../schemas/spec/fields.ts";
import type { Platform } from "../platform/platform.ts";
import type { Instance, Launch, Observation, VolumeNames, VolumeStore } from "../runtimes/runtime.ts";
import type { StateFiles, VolumeRecord } from "../storage/state-files.ts";
import { isAnonymous, mountAt, normalTarget, traitsOf, withImageVolumes } from "./mounts.ts";
import { isHeir, isHeldBy, slotOf, supersede, volumeFor } from "./succession.ts";

/** How often the runtime is asked whether orphans are still there, at most. */
const CHECK_INTERVAL_MS = 5_000;

interface VolumeContext {
  /** The cluster and the node. Containers of another are unseen, and may be using the volumes on its record. */
  owner: string;
  store: VolumeStore | undefined;
  /** Undefined for a task that isn't assigned and has no container. */
  taskOf(identity: TaskIdentity): { launch: Launch | undefined; instance: Instance | undefined } | undefined;
  onChange(): void;
}

const identityOf = ({ service, slot, specHash }: TaskIdentity) => ({ service, slot, specHash });

/**
 * Names a node's anonymous volumes, and passes them from each task of a slot to the next. A volume is on record
 * before its container is made, so nothing is lost with a container, or with the agent between two containers.
 */
export class AnonymousVolumes {
  readonly #records: Map<string, VolumeRecord>;
  #saved: string;
  /** By slot. Undefined until the agent has assignments. */
  #launches: Map<string, Launch[]> | undefined;
  /** The volumes that assigned tasks mount by name. */
  #named = new Set<string | undefined>();
  #seen: Observation | undefined;
  #checkAt = -Infinity;
  #closed = false;

  constructor(
    private readonly env: Platform,
    private readonly stateFiles: StateFiles,
    private readonly node: VolumeContext,
  ) {
    const file = stateFiles.read("volumes");
    this.#records = new Map(file?.owner === node.owner ? file.volumes.map((record) => [record.name, record]) : []);
    this.#saved = JSON.stringify(this.#all);
  }

  /** Newest first. Undefined while there are none. */
  get orphans(): OrphanedVolume[] | undefined {
    const orphans = this.#unheld.filter((one) => !one.scratch && !this.#named.has(one.name) && !this.#isAwaited(one));
    const newest = orphans.slice(-MAX_ORPHANED_VOLUMES).reverse();
    return used(
      newest.map(({ name, task: { service, slot }, target, createdAt }) => {
        return { name, service, slot, target: target.slice(0, LIMITS.keyLength), createdAt };
      }),
    );
  }

  assign(launches: Launch[]): void {
    const bySlot = new Map<string, Launch[]>();
    for (const launch of launches) bySlot.set(slotOf(launch), [...(bySlot.get(slotOf(launch)) ?? []), launch]);
    this.#launches = bySlot;
    this.#named = new Set(launches.flatMap(({ template }) => template.mounts ?? []).map(({ source }) => source));
    this.#settle();
  }

  /** Takes in volumes that aren't on record: a released agent's, or any after the file was lost. */
  see(observation: Observation): void {
    if (observation === this.#seen) return;
    this.#seen = observation;
    for (const instance of observation.instances) {
      for (const [target, name] of this.#volumesOf(instance, this.node.taskOf(instance)?.launch)) {
        if (this.#records.has(name)) continue;
        this.#records.set(name, { name, target, task: identityOf(instance), createdAt: this.#date });
      }
    }
    this.#settle();
    // The next look tries again, and tells what is wrong with the runtime.
    this.#forgetDeleted().catch(() => undefined);
  }

  /** The launch for a new container, in which every anonymous volume has a name. */
  async provide(launch: Launch): Promise<Launch> {
    if (launch.template.runtime !== "docker" || !this.node.store) return launch;
    const anonymousVolumes: VolumeNames = {};
    const mounts = withImageVolumes(launch, await this.node.store.declaredBy(launch)).map((mount) => {
      if (!isAnonymous(mount)) return mount;
      const target = normalTarget(mount.target);
      anonymousVolumes[target] = this.#claim(launch, target);
      return { ...mount, source: anonymousVolumes[target] };
    });
    if (!used(anonymousVolumes)) return launch;
    this.#settle();
    return { ...launch, anonymousVolumes, template: { ...launch.template, mounts } };
  }

  /** Whether a container's volumes have passed to another task, so that it must never start again. */
  haveLeft(instance: Instance, launch: Launch): boolean {
    return this.#volumesOf(instance, launch).some(([, name]) => {
      const record = this.#records.get(name);
      return record !== undefined && !isHeldBy(record, instance);
    });
  }

  /** Deletes the scratch space of tasks that have gone. What a failed container still has waits for that to go. */
  async removeScratch(): Promise<void> {
    const unwanted = this.#unheld.filter(({ scratch }) => scratch);
    for (const record of unwanted) record.superseded = true;
    for (const { name } of unwanted) if (await this.node.store?.remove(name)) this.#records.delete(name);
    this.#save();
  }

  close(): void {
    this.#closed = true;
  }

  get #all(): VolumeRecord[] {
    return [...this.#records.values()];
  }

  /** None until both the assignments and the containers are known. */
  get #unheld(): VolumeRecord[] {
    return this.#launches && this.#seen ? this.#all.filter(({ task }) => !this.node.taskOf(task)) : [];
  }

  get #date(): number {
    return Math.floor(this.#seen?.date ?? 0);
  }

  /** A volume that a template names isn't anonymous there, whatever its name looks like. */
  #volumesOf({ anonymousVolumes = {} }: Instance, launch: Launch | undefined): [target: string, name: string][] {
    return Object.entries(anonymousVolumes).filter(([target]) => !(launch && mountAt(launch, target)?.source));
  }

  /** The slot's next task is assigned, and has yet to get its container. */
  #isAwaited(record: VolumeRecord): boolean {
    const launches = this.#launches?.get(slotOf(record.task)) ?? [];
    return launches.some((launch) => isHeir(launch, record) && !this.node.taskOf(launch)?.instance);
  }

  #claim(launch: Launch, target: string): string {
    const mayWrite = (holder: TaskIdentity) => {
      const task = this.node.taskOf(holder);
      return task?.launch !== undefined || task?.instance?.state === "running" || task?.instance?.state === "paused";
    };
    const { name = `${launch.service}.${launch.slot}.${this.env.randomId().slice(0, 12)}`, createdAt = this.#date } =
      volumeFor(this.#all, launch, target, mayWrite) ?? {};
    this.#records.set(name, { name, target, task: identityOf(launch), createdAt, ...traitsOf(launch, target) });
    return name;
  }

  #settle(): void {
    for (const record of this.#all) {
      const launch = this.node.taskOf(record.task)?.launch;
      if (launch && mountAt(launch, record.target)?.source) this.#records.delete(record.name);
      else if (launch) Object.assign(record, traitsOf(launch, record.target));
    }
    for (const record of this.#unheld) {
      // Nothing could tell a later service of the same name from its own.
      if (record.serviceId === undefined && !this.#launches?.has(slotOf(record.task))) record.superseded = true;
    }
    supersede(this.#all, (task) => this.node.taskOf(task)?.launch !== undefined);
    this.#save();
  }

  async #forgetDeleted(): Promise<void> {
    const unheld = this.#unheld;
    if (unheld.length === 0 || this.env.clock.now() < this.#checkAt) return;
    this.#checkAt = this.env.clock.now() + CHECK_INTERVAL_MS;
    const existing = new Set(await this.node.store?.names());
    // One that was claimed meanwhile has a new record, and may be about to be made.
    const deleted = unheld.filter((record) => !existing.has(record.name) && this.#records.get(record.name) === record);
    for (const { name } of deleted) this.#records.delete(name);
    this.#save();
    if (deleted.length > 0 && !this.#closed) this.node.onChange();
  }

  #save(): void {
    const volumes = this.#all;
    const text = JSON.stringify(volumes);
    if (text !== this.#saved && !this.#closed) this.stateFiles.write("volumes", { owner: this.node.owner, volumes });
    this.#saved = text;
  }
}
