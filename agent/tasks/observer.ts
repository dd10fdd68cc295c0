import { LIMITS } from "../../schemas/primitives/limits.ts";
import type { RuntimeHealth } from "../../schemas/protocol/sync.ts";
import { messageOf, type Platform } from "../platform/platform.ts";
import type { Observation, Owner, Runtime } from "../runtimes/runtime.ts";

/** Events only make a look come sooner, so a missed one costs at most this. */
const IDLE_INTERVAL_MS = 10_000;
const RETRY_INTERVAL_MS = 500;
/** A busy host can take seconds over a look that then fails by chance. */
const HUNG_AFTER_MS = 10_000;

/** Keeps a current picture of one runtime, and knows whether it is healthy. */
export class Observer {
  /** Undefined until the first look has ended. */
  health: RuntimeHealth | undefined;
  /** Undefined while the runtime can't be seen. `look` counts from 1, in the order that looks began. */
  latest: (Observation & { look: number }) | undefined;

  #looksBegun = 0;
  #looking = false;
  #again = false;
  #closed = false;
  #cancelTimer = () => {};
  #stopWatching = () => {};

  constructor(
    readonly runtime: Runtime,
    readonly owner: Owner,
    private readonly env: Platform,
    private readonly onChange: () => void,
  ) {}

  open(): void {
    this.#stopWatching = this.runtime.watch(this.owner, () => this.refresh());
    this.refresh();
  }

  close(): void {
    this.#closed = true;
    this.#cancelTimer();
    this.#stopWatching();
  }

  /** Returns the number of the first look that is sure to see all that has happened so far. */
  refresh(): number {
    const next = this.#looksBegun + 1;
    if (this.#looking) this.#again = true;
    else if (!this.#closed) void this.#look();
    return next;
  }

  async #look(): Promise<void> {
    const { clock } = this.env;
    const { name } = this.runtime;
    this.#cancelTimer();
    this.#looking = true;
    this.#again = false;
    const look = ++this.#looksBegun;
    const began = clock.now();
    try {
      const observation = await this.runtime.observe(this.owner);
      this.latest = { ...observation, epoch: `${clock.bootId}/${observation.epoch}`, look };
      const { version, diskIsFull } = observation;
      this.#setHealth({ name, healthy: true, version: version.slice(0, LIMITS.keyLength), diskIsFull });
    } catch (error) {
      // One dropped connection must not move a node's replicas, so only a long wait is believed at once.
      const certain = this.latest === undefined || clock.now() - began > HUNG_AFTER_MS;
      this.latest = undefined;
      if (certain) this.#setHealth({ name, healthy: false, error: messageOf(error).slice(0, LIMITS.reasonLength) });
    }
    this.#looking = false;
    if (this.#closed) return;
    const delayMs = this.latest ? IDLE_INTERVAL_MS : RETRY_INTERVAL_MS;
    if (this.#again && this.latest) this.refresh();
    else this.#cancelTimer = clock.setTimer(delayMs, () => this.refresh());
    this.onChange();
  }

  #setHealth(health: RuntimeHealth): void {
    if (health.healthy !== this.health?.healthy) {
      const { name, version, error } = health;
      if (health.healthy) this.env.log("info", `the ${name} runtime is ready (${version})`);
      else this.env.log("warn", `the ${name} runtime is unusable, and will be tried until it works: ${error}`);
    }
    this.health = health;
  }
}
