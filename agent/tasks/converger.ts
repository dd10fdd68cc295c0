import { LIMITS } from "../../schemas/limits.ts";
import {
  type Assignments,
  type ReportedTask,
  type RuntimeHealth,
  type TaskIdentity,
  taskKey,
} from "../../schemas/sync.ts";
import type { Environment } from "../environment.ts";
import type { Launch, Owner } from "../runtimes/runtime.ts";
import type { History, Known, Saved } from "../saved.ts";
import { describeTask } from "./describe.ts";
import { launchesOf } from "./launch.ts";
import { Observer } from "./observer.ts";
import { isUp, Supervisor } from "./supervisor.ts";

/** An engine given hundreds of starts at once answers none of them in time. */
const MAX_CONCURRENT_STARTS = 8;

/** Shared among a report's tasks, to keep it within the limit on a request's size. */
const REASON_BUDGET = LIMITS.bodyBytes / 8;

const NO_HISTORY: History = { restarts: 0, streak: 0 };

/** Makes the runtimes hold what is assigned. It needs no control plane, so it works while cut off. */
export class Converger {
  readonly #observers: Observer[];
  readonly #supervisors = new Map<string, Supervisor>();
  #savedTasks: Known[];
  #startsAllowed = false;
  #clearing = false;
  #closed = false;
  #cancelTimer = () => {};

  /** Called when the report may have changed. */
  onChange = () => {};

  constructor(
    private readonly env: Environment,
    private readonly saved: Saved,
    owner: Owner,
  ) {
    this.#savedTasks = saved.read("history")?.tasks ?? [];
    this.#observers = env.runtimes.map((runtime) => new Observer(runtime, owner, env, () => this.#step()));
    for (const { identity, runtime, history } of this.#savedTasks) {
      const observer = this.#observerOf(runtime);
      if (observer) this.#supervisorOf(identity, observer).history = history;
    }
  }

  open(): void {
    for (const observer of this.#observers) observer.open();
  }

  /** Stops acting, and leaves every task as it is. */
  close(): void {
    this.#closed = true;
    this.#cancelTimer();
    for (const observer of this.#observers) observer.close();
    for (const supervisor of this.#supervisors.values()) supervisor.abortPreparation();
  }

  assign(assignments: Assignments): void {
    const launches = new Map(launchesOf(assignments).map((launch) => [taskKey(launch), launch]));
    for (const launch of launches.values()) {
      const observer = this.#observerOf(launch.template.runtime);
      if (observer) this.#supervisorOf(launch, observer);
    }
    for (const [key, supervisor] of this.#supervisors) supervisor.assign(launches.get(key));
  }

  renewLeases(renewedAt: number): void {
    for (const supervisor of this.#supervisors.values()) {
      if (supervisor.launch && !supervisor.launch.standby) supervisor.leaseRenewedAt = renewedAt;
    }
  }

  /** The control plane has judged these tasks: those that it didn't assign are to go. */
  condemnUnassigned(reported: readonly TaskIdentity[]): void {
    for (const task of reported) {
      const supervisor = this.#supervisors.get(taskKey(task));
      if (supervisor && !supervisor.launch) supervisor.condemned = true;
    }
  }

  /** Acts on what it has been told. Nothing starts before the first call, so stale assignments can be corrected. */
  proceed(): void {
    this.#startsAllowed = true;
    this.#step();
  }

  /** Stops and removes everything. Resolves with what stands in the way, which is nothing once it is all gone. */
  clear(): Promise<string[]> {
    this.#clearing = true;
    for (const supervisor of this.#supervisors.values()) supervisor.assign(undefined);
    return new Promise((resolve) => {
      this.onChange = () => {
        if (this.#observers.some(({ health }) => !health)) return;
        const obstacles = [...this.#supervisors.values()].map(({ name, observer, failure, action }) => {
          const why = observer.health?.error ?? (action ? undefined : failure?.message);
          return why && `${name}: ${why}`;
        });
        if (obstacles.every((obstacle) => obstacle !== undefined)) resolve(obstacles);
      };
      this.#step();
    });
  }

  /** Undefined until every runtime has been looked at. */
  report(): { runtimes: RuntimeHealth[]; tasks: ReportedTask[] } | undefined {
    const runtimes = this.#observers.flatMap(({ health }) => health ?? []);
    if (runtimes.length < this.#observers.length) return undefined;
    const now = this.env.clock.now();
    const maxReasonLength = Math.min(LIMITS.reasonLength, Math.floor(REASON_BUDGET / this.#supervisors.size));
    const tasks = [...this.#supervisors.values()]
      .filter(({ observer }) => observer.health?.healthy)
      .slice(0, LIMITS.tasksPerNode * 2)
      .map((supervisor) => describeTask(supervisor, now, maxReasonLength));
    return { runtimes, tasks };
  }

  #observerOf(name: string): Observer | undefined {
    return this.#observers.find(({ runtime }) => runtime.name === name);
  }

  #supervisorOf({ service, slot, specHash }: TaskIdentity, observer: Observer): Supervisor {
    const identity = { service, slot, specHash };
    const key = taskKey(identity);
    const supervisor =
      this.#supervisors.get(key) ??
      new Supervisor(identity, observer, NO_HISTORY, {
        env: this.env,
        mayStart: (starter, launch) => this.#mayStart(starter, launch),
        onChange: () => this.#step(),
      });
    this.#supervisors.set(key, supervisor);
    return supervisor;
  }

  #mayStart(starter: Supervisor, launch: Launch): boolean {
    let starts = 0;
    for (const other of this.#supervisors.values()) {
      if (other.action?.kind === "start") starts += 1;
      if (other === starter || other.launch || !isUp(other.instance)) continue;
      // A container of ours that is on its way out may still have the slot's files, or its ports.
      if (other.name === starter.name) return false;
      if (other.instance?.hostPorts.some((port) => launch.hostPorts.includes(port))) return false;
    }
    return this.#startsAllowed && starts < MAX_CONCURRENT_STARTS;
  }

  #step(): void {
    if (this.#closed) return;
    const { clock } = this.env;
    const now = clock.now();
    for (const observer of this.#observers) this.#takeIn(observer);
    let wakeAt = Infinity;
    for (const [key, supervisor] of this.#supervisors) {
      if (this.#clearing) supervisor.condemned = true;
      supervisor.step(now);
      if (supervisor.isFinished) this.#supervisors.delete(key);
      else wakeAt = Math.min(wakeAt, supervisor.wakeAt(now));
    }
    this.#cancelTimer();
    if (wakeAt < Infinity) this.#cancelTimer = clock.setTimer(wakeAt - now, () => this.#step());
    this.#saveHistories();
    this.onChange();
  }

  #takeIn(observer: Observer): void {
    const { latest, health } = observer;
    const instances = new Map(latest?.instances.map((instance) => [taskKey(instance), instance]));
    for (const instance of instances.values()) this.#supervisorOf(instance, observer);
    for (const [key, supervisor] of this.#supervisors) {
      if (supervisor.observer !== observer) continue;
      if (latest) supervisor.see(instances.get(key), latest.look, latest.epoch);
      // What outlives an engine's outage gets a new hearing, since its slot may have stayed empty.
      else if (health?.healthy === false) supervisor.condemned = false;
    }
  }

  #saveHistories(): void {
    const tasks = [...this.#supervisors.values()].map(({ identity, observer, history }) => ({
      identity,
      runtime: observer.runtime.name,
      history,
    }));
    const isSaved = ({ identity, history }: Known, index: number) =>
      this.#savedTasks[index]?.identity === identity && this.#savedTasks[index].history === history;
    if (tasks.length === this.#savedTasks.length && tasks.every(isSaved)) return;
    this.#savedTasks = tasks;
    this.saved.write("history", { tasks });
  }
}
