import type { TaskIdentity } from "../../schemas/sync.ts";
import { type Environment, messageOf } from "../environment.ts";
import { type Instance, type Launch, PortInUseError } from "../runtimes/runtime.ts";
import type { History } from "../saved.ts";
import { type Fence, fenceOf } from "./lease.ts";
import type { Observer } from "./observer.ts";
import { afterExit, retryDelayMs } from "./restarts.ts";

export interface Surroundings {
  env: Environment;
  /** Whether the rest of the node lets this task start now. */
  mayStart(supervisor: Supervisor, launch: Launch): boolean;
  onChange(): void;
}

/** Finding that an image is already here takes less than this, and isn't worth a report. */
export const SLOW_PREPARATION_MS = 500;

export const isUp = (instance: Instance | undefined) => instance?.state === "running" || instance?.state === "paused";

/**
 * Looks after one task, or one stray container. `step` compares what is with what should be, and
 * begins at most one action; a slow one therefore holds up nothing but its own task.
 */
export class Supervisor {
  /** Undefined when the task isn't assigned to this node. */
  launch: Launch | undefined;
  instance: Instance | undefined;
  /** The control plane has seen it in a report, and didn't want it. Until then it might be adopted. */
  condemned = false;
  leaseRenewedAt: number | undefined;
  prepared = false;
  /** The runtime said so, as opposed to our having asked for it. */
  isSeenUp = false;
  action: { kind: "prepare" | "start" | "stop"; since: number } | undefined;
  failure: { count: number; message: string; blockedPort?: number | undefined } | undefined;

  /** Looks that began before the last action ended may not show its result. */
  #trustFromLook = 0;
  #seenLook = 0;
  #epoch: string | undefined;
  #notBefore = -Infinity;
  #upSince: number | undefined;
  #preparation: AbortController | undefined;

  constructor(
    readonly identity: TaskIdentity,
    readonly observer: Observer,
    public history: History,
    private readonly around: Surroundings,
  ) {}

  get name(): string {
    return `${this.identity.service}.${this.identity.slot}`;
  }

  /** Whether `instance` is what the runtime has been seen to hold since the last action. */
  get isInformed(): boolean {
    return !this.action && this.#seenLook === this.observer.latest?.look;
  }

  get isFinished(): boolean {
    return !this.launch && !this.instance && this.isInformed;
  }

  get fence(): Fence {
    return fenceOf(this.launch?.template ?? this.instance ?? { stopGraceMs: 0 }, this.leaseRenewedAt);
  }

  /** When `step` should next run, if nothing else happens first. */
  wakeAt(now: number): number {
    const slowAt = this.action?.kind === "prepare" ? this.action.since + SLOW_PREPARATION_MS : Infinity;
    return Math.min(...[this.#notBefore, this.fence.stopAt, slowAt].map((time) => (time > now ? time : Infinity)));
  }

  /** Takes in the observer's latest look. */
  see(instance: Instance | undefined, look: number, epoch: string): void {
    if (this.action || look < this.#trustFromLook) return;
    // Whatever was failing may have failed only because the engine was going away.
    if (this.#epoch !== undefined && epoch !== this.#epoch) this.#clearBackoff();
    this.instance = instance;
    this.isSeenUp = isUp(instance);
    this.#seenLook = look;
    this.#epoch = epoch;
  }

  assign(launch: Launch | undefined): void {
    if (launch?.hostPorts.join() !== this.launch?.hostPorts.join()) this.#clearBackoff();
    this.launch = launch;
    if (launch) this.condemned = false;
    else this.abortPreparation();
  }

  abortPreparation(): void {
    this.#preparation?.abort();
  }

  step(now: number): void {
    const { launch, instance } = this;
    if (this.action) return;
    const leaseEnded = now >= this.fence.stopAt;
    const backingOff = now < this.#notBefore;
    // A fence can't wait for a fresh look: the engine may be slow at just the wrong time.
    if (instance && isUp(instance) && leaseEnded && !backingOff) this.#stop(instance, now, this.condemned);
    if (!this.isInformed || this.#epoch === undefined) return;

    const outmoded = launch ? launch.hostPorts.join() !== instance?.hostPorts.join() : this.condemned;
    if (instance && (outmoded || (launch?.standby && isUp(instance)))) {
      if (!backingOff) this.#stop(instance, now, outmoded);
    } else if (launch && isUp(instance)) {
      this.#noteRunning(now, this.#epoch);
    } else if (launch) {
      this.#noteExit(launch, now, this.#epoch);
      if (!this.history.ended && now >= this.#notBefore) this.#bringUp(launch, !launch.standby && !leaseEnded);
    }
  }

  #noteRunning(now: number, epoch: string): void {
    this.#upSince ??= now;
    if (now < this.fence.stopAt) this.#clearBackoff();
    if (this.history.ranIn !== epoch) this.history = { ...this.history, ranIn: epoch, ended: undefined };
  }

  #noteExit(launch: Launch, now: number, epoch: string): void {
    const { ranIn, ended } = this.history;
    if (ranIn === undefined && (ended === undefined || ended.epoch === epoch)) return;
    const exit = { instance: this.instance, epoch, ranForMs: now - (this.#upSince ?? now) };
    const { history, delayMs } = afterExit(this.history, launch.template.restart, exit);
    this.history = history;
    this.#notBefore = now + delayMs;
    this.#upSince = undefined;
    const outcome = history.ended ? `has ${history.ended.state}` : "will restart";
    this.#log(history.ended?.state === "completed" ? "info" : "warn", `${outcome}: ${history.lastExit?.reason}`);
  }

  #bringUp(launch: Launch, allowed: boolean): void {
    const { runtime, owner } = this.observer;
    if (!this.instance && !this.prepared) {
      this.#preparation = new AbortController();
      const { signal } = this.#preparation;
      this.#act("prepare", async () => {
        await runtime.prepare(launch, signal);
        this.prepared = true;
        if (launch.standby) this.failure = undefined;
      });
    } else if (allowed && this.around.mayStart(this, launch)) {
      this.#act("start", async () => {
        // The image may be gone by the next time that one is needed.
        this.prepared = false;
        const id = this.instance?.id ?? (await runtime.create(owner, launch));
        const { clock } = this.around.env;
        if (!this.launch || this.launch.standby || clock.now() >= this.fence.stopAt) return;
        // Assumed before it is known, so that the fence acts even if the engine never answers.
        const { stopGraceMs, fenceAfterMs } = launch.template;
        this.instance = {
          ...this.identity,
          id,
          state: "running",
          hostPorts: launch.hostPorts,
          stopGraceMs,
          fenceAfterMs,
        };
        await runtime.start(id, launch);
        this.history = { ...this.history, ranIn: this.#epoch };
        this.#upSince = clock.now();
        this.failure = undefined;
        this.#log("info", "started");
      });
    }
  }

  #stop(instance: Instance, now: number, remove: boolean): void {
    const { runtime } = this.observer;
    const { stopAt, killAt } = this.fence;
    if (isUp(instance) && now >= stopAt && !remove)
      this.#log("warn", "is being stopped, because its lease has run out");
    this.history = { ...this.history, ranIn: undefined };
    this.#upSince = undefined;
    this.#act("stop", async () => {
      if (isUp(instance)) await runtime.stop(instance.id, Math.max(0, Math.min(instance.stopGraceMs, killAt - now)));
      this.instance = { ...instance, state: "exited" };
      this.isSeenUp = false;
      if (remove) await runtime.remove(instance.id);
      if (remove) this.#log("info", "was stopped and removed");
      this.failure = undefined;
    });
  }

  #act(kind: "prepare" | "start" | "stop", work: () => Promise<void>): void {
    const { clock } = this.around.env;
    this.action = { kind, since: clock.now() };
    const failed = (error: unknown) => {
      if (kind === "prepare" && this.#preparation?.signal.aborted) return;
      const message = messageOf(error);
      if (message !== this.failure?.message)
        this.#log("warn", `can't ${kind === "stop" ? "stop" : "start"}: ${message}`);
      const blockedPort = error instanceof PortInUseError ? error.port : undefined;
      this.failure = { count: (this.failure?.count ?? 0) + 1, message, blockedPort };
      this.#notBefore =
        clock.now() + retryDelayMs(kind === "stop" ? Math.min(this.failure.count, 3) : this.failure.count);
    };
    void work()
      .catch(failed)
      .then(() => {
        this.action = undefined;
        this.#trustFromLook = this.observer.refresh();
        this.#seenLook = 0;
        this.around.onChange();
      });
  }

  #clearBackoff(): void {
    this.failure = undefined;
    this.#notBefore = -Infinity;
  }

  #log(level: "info" | "warn", what: string): void {
    const { service, slot } = this.identity;
    this.around.env.log(level, `${this.name} ${what}`, { service, slot });
  }
}
