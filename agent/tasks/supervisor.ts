import type { Instance, Launch } from "../runtimes/runtime.ts";
import { Actions, type Disposal } from "./actions.ts";
import { Exits } from "./exits.ts";
import { checkOf } from "./health-check.ts";
import { HealthMonitor } from "./health-monitor.ts";
import { isUp, type Task } from "./task.ts";

/** Finding that an image is already here takes less than this, and isn't worth a report. */
export const SLOW_PREPARATION_MS = 500;

/**
 * Looks after one task, or one stray container. `step` compares what is with what should be, and
 * begins at most one action; a slow one therefore holds up nothing but its own task.
 */
export class Supervisor {
  readonly actions: Actions;
  readonly health: HealthMonitor;
  readonly exits: Exits;

  /** Looks that began before the last action ended may not show its result. */
  #trustFromLook = 0;
  #seenLook = 0;
  #epoch: string | undefined;

  constructor(readonly task: Task) {
    this.health = new HealthMonitor(task);
    this.exits = new Exits(task);
    this.actions = new Actions(task, (needsLook) => {
      if (needsLook) this.#trustFromLook = task.observer.refresh();
      this.#seenLook = 0;
      task.context.onChange();
    });
  }

  /** Whether `task.instance` is what the runtime has been seen to hold since the last action. */
  get isInformed(): boolean {
    return !this.actions.current && this.#seenLook === this.task.observer.latest?.look;
  }

  get isFinished(): boolean {
    return !this.task.launch && !this.task.instance && this.isInformed;
  }

  /** When `step` should next run, if nothing else happens first. */
  wakeAt(now: number): number {
    const { current, notBefore } = this.actions;
    const slowAt = current?.kind === "prepare" ? current.since + SLOW_PREPARATION_MS : Infinity;
    const times = [notBefore, this.task.fence.stopAt, slowAt, this.#dismissAt, this.exits.confirmation?.at ?? Infinity];
    return Math.min(...times.filter((time) => time > now));
  }

  /** Takes in the observer's latest look. */
  see(instance: Instance | undefined, look: number, epoch: string): void {
    if (this.actions.current || look < this.#trustFromLook) return;
    // Whatever was failing may have failed only because the engine was going away.
    if (this.#epoch !== undefined && epoch !== this.#epoch) this.actions.clearBackoff();
    this.task.instance = instance;
    this.task.isSeenUp = isUp(instance);
    this.#seenLook = look;
    this.#epoch = epoch;
  }

  assign(launch: Launch | undefined): void {
    const { task, actions } = this;
    if (launch?.hostPorts.join() !== task.launch?.hostPorts.join()) actions.clearBackoff();
    if (launch?.digest !== task.launch?.digest && actions.failure?.kind === "prepare") actions.clearBackoff();
    task.launch = launch;
    if (launch) task.removalOrderedAt = undefined;
    if (launch) task.dns = launch.template.dns;
    if (launch) task.shutdownDelayMs = launch.shutdownDelayMs;
    if (!launch || launch.finished) actions.abortPreparation();
  }

  /** A pull that is under way or has failed is begun anew. */
  credentialsChanged(): void {
    this.actions.abortPreparation();
    if (this.actions.failure?.kind === "prepare") this.actions.notBefore = -Infinity;
  }

  close(): void {
    this.actions.abortPreparation();
    this.health.stop();
  }

  step(now: number): void {
    this.#enforceFence(now);
    this.#converge(now);
    const { launch, instance } = this.task;
    if (!launch || instance?.state !== "running" || this.actions.current) this.health.stop();
  }

  /** A fence waits for no fresh look and no other action: the engine may be slow at just the wrong time. */
  #enforceFence(now: number): void {
    const { task, actions } = this;
    const { instance } = task;
    if (!instance || !isUp(instance) || now < task.fence.stopAt) return;
    if (actions.current) {
      actions.overruleStart();
    } else if (actions.failure?.kind !== "stop" || now >= actions.notBefore) {
      const isToBeRemoved = task.removalOrderedAt !== undefined;
      if (!isToBeRemoved) {
        task.log("warn", "is being stopped, because its lease has run out");
        task.remember({ fenced: true });
      }
      actions.stop(instance, isToBeRemoved ? this.#disposalOf(instance) : { kind: "leave" });
    }
  }

  #converge(now: number): void {
    const { task, actions } = this;
    const { launch, instance } = task;
    const look = task.observer.latest;
    if (!this.isInformed || !look) return;
    const mayAct = now >= actions.notBefore;

    if (instance && (launch ? this.#isOutmoded(instance, launch) : now >= this.#dismissAt)) {
      if (mayAct) actions.stop(instance, this.#disposalOf(instance));
    } else if (launch && instance && isUp(instance)) {
      if (launch.standby || task.isOver) {
        if (mayAct) actions.stop(instance, { kind: "leave" });
      } else if (task.history.sickness && task.history.ranIn === look.epoch) {
        if (mayAct) actions.stopAsUnhealthy(instance);
      } else {
        this.#noteRunning(instance, launch, now, look.epoch);
      }
    } else if (launch && !task.isOver) {
      const delayMs = this.exits.settle(launch, now, look);
      if (delayMs !== undefined) actions.notBefore = now + delayMs;
      if (task.history.ended || this.exits.confirmation || now < actions.notBefore) return;
      this.#bringUp(launch, now, look.epoch);
    }
  }

  /** When an unwanted task gets its stop signal. The delay is for proxies, which know only tasks that have served. */
  get #dismissAt(): number {
    const { removalOrderedAt = Infinity, instance, history, shutdownDelayMs } = this.task;
    const serves = instance?.state === "running" && history.healthy !== false;
    return removalOrderedAt + ((serves && (shutdownDelayMs ?? instance.shutdownDelayMs)) || 0);
  }

  #isOutmoded(instance: Instance, launch: Launch): boolean {
    // A job that has exited may have done its work, and a new container would do it again.
    if (this.task.isOver || (launch.template.job && this.task.history.ranIn && !isUp(instance))) return false;
    if (!isUp(instance) && this.task.context.volumes.haveLeft(instance, launch)) return true;
    const otherImage = launch.digest && instance.digest && launch.digest !== instance.digest;
    // It was made while the network was off, from a template that had outlasted it.
    const lacksAddress = launch.template.mesh && this.task.context.network && !instance.address;
    return Boolean(otherImage || lacksAddress) || launch.hostPorts.join() !== instance.hostPorts.join();
  }

  #disposalOf({ id, state, exitCode }: Instance): Disposal {
    const { ranIn, healthy, sickness, lastFailure } = this.task.history;
    const hasJustCrashed = state === "exited" && ranIn === this.#epoch && exitCode !== 0;
    const neverPassed = !healthy && this.health.misses > 0;
    if (hasJustCrashed || neverPassed || sickness) return { kind: "keep", failedAt: undefined };
    return lastFailure?.id === id ? { kind: "keep", failedAt: lastFailure.at } : { kind: "remove" };
  }

  #noteRunning(instance: Instance, launch: Launch, now: number, epoch: string): void {
    const { task } = this;
    this.exits.confirmation = undefined;
    if (now < task.fence.stopAt) {
      this.actions.clearBackoff();
      if (task.history.fenced) task.remember({ fenced: undefined });
    }
    if (task.history.ranIn !== epoch)
      task.remember({ ranIn: epoch, starting: undefined, sickness: undefined, ended: undefined });
    const check = checkOf(launch, instance.imageCheck);
    if (check && instance.state === "running") this.health.watch(instance.id, check);
    if (!check && !task.history.healthy) task.remember({ healthy: true });
    if (task.history.healthy) task.healthySince ??= now;
  }

  #bringUp(launch: Launch, now: number, epoch: string): void {
    const { task, actions } = this;
    const { inputs, mayStart } = task.context;
    if (!task.instance && !task.isPrepared) actions.prepare(launch);
    else if (launch.standby || now >= task.fence.stopAt || inputs.lackedBy(launch)) return;
    else if (mayStart(task, launch)) actions.start(launch, epoch);
  }
}
