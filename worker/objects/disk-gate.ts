import type { Cluster } from "../cluster/cluster.ts";
import type { StoredCluster } from "../cluster/stored-cluster.ts";
import type { Result } from "../common/request-error.ts";
import { diskFull } from "../common/storage-full.ts";
import { type DiskBinding, isDiskFull } from "./disk.ts";

export type Answer<T> = Result<T> | Promise<Result<T>>;

const LOOK_EVERY_MS = 1_000;

export const untilNextLook = (atMostMs = Infinity) => scheduler.wait(Math.min(atMostMs, LOOK_EVERY_MS));

function refusal(): Result<never> {
  const { code, message } = diskFull();
  return { ok: false, code, message };
}

/**
 * Keeps inputs from the cluster while the disk is full. A write that fails, even of the alarm, resets the object and
 * fails every request in it. So an object asks about the disk as it starts, and if that is full, until there is room.
 */
export class DiskGate {
  #isShut = false;

  constructor(
    private readonly bindings: DiskBinding,
    private readonly cluster: Cluster,
    private readonly stored: StoredCluster,
  ) {}

  get isShut(): boolean {
    return this.#isShut;
  }

  /** Before any input. */
  async start(): Promise<void> {
    this.#isShut = await isDiskFull(this.bindings);
  }

  /** Synchronous while the gate is open. */
  pass<T>(
    withRoom: (cluster: Cluster) => Answer<T>,
    whileFull: (stored: StoredCluster) => Answer<T> = refusal,
  ): Answer<T> {
    if (!this.#isShut) return withRoom(this.cluster);
    return this.#look().then(() => (this.#isShut ? whileFull(this.stored) : withRoom(this.cluster)));
  }

  /** Reads storage alone, whether the gate is shut or not. */
  bypass<T>(work: (stored: StoredCluster) => T): T {
    try {
      return work(this.stored);
    } finally {
      if (!this.#isShut) this.stored.forget();
    }
  }

  async opened(): Promise<void> {
    for (await this.#look(); this.#isShut; await this.#look()) await untilNextLook();
  }

  async #look(): Promise<void> {
    if (await isDiskFull(this.bindings)) return;
    this.#isShut = false;
    this.stored.forget();
  }
}
