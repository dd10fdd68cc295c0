import type { TaskIdentity } from "../../schemas/protocol/sync.ts";
import type { Network } from "../network/network.ts";
import type { Platform } from "../platform/platform.ts";
import type { Instance, Launch } from "../runtimes/runtime.ts";
import type { History } from "../storage/state-files.ts";
import type { AnonymousVolumes } from "../volumes/anonymous-volumes.ts";
import { type Fence, fenceOf } from "./lease.ts";
import type { Observer } from "./observer.ts";
import type { TaskInputs } from "./task-inputs.ts";

/** The rest of the node, as one task sees it. */
export interface TaskContext {
  env: Platform;
  inputs: TaskInputs;
  network: Network | undefined;
  volumes: AnonymousVolumes;
  mayStart(task: Task, launch: Launch): boolean;
  onChange(): void;
}

export const isUp = (instance: Instance | undefined) => instance?.state === "running" || instance?.state === "paused";

/** What the agent knows of one task, or of one stray container. */
export class Task {
  /** Undefined when the task isn't assigned to this node. */
  launch: Launch | undefined;
  instance: Instance | undefined;
  /** Its template's name servers, which it needs while it stops too. */
  dns: string[] | undefined;
  /** What its assignment last said, which it needs once it has none. */
  shutdownDelayMs: number | undefined;
  history: History = { restarts: 0, streak: 0 };
  /** When the control plane had seen it in a report, and didn't want it. Until then it might be adopted. */
  removalOrderedAt: number | undefined;
  leaseRenewedAt: number | undefined;
  /** The image that was fetched for its next container. */
  prepared: { digest: string | undefined } | undefined;
  /** The runtime said so, as opposed to our having asked for it. */
  isSeenUp = false;
  healthySince: number | undefined;

  constructor(
    readonly identity: TaskIdentity,
    readonly observer: Observer,
    readonly context: TaskContext,
  ) {}

  get name(): string {
    return `${this.identity.service}.${this.identity.slot}`;
  }

  get fence(): Fence {
    return fenceOf(this.launch?.template ?? this.instance ?? { stopGraceMs: 0 }, this.leaseRenewedAt);
  }

  get isPrepared(): boolean {
    const wanted = this.launch && this.context.inputs.withImage(this.launch);
    return this.prepared !== undefined && this.prepared.digest === wanted?.digest;
  }

  /** A job's task that will never start again. */
  get isOver(): boolean {
    const { launch, history } = this;
    return launch?.finished === true || (launch?.template.job === true && history.ended !== undefined);
  }

  remember(facts: Partial<History>): void {
    this.history = { ...this.history, ...facts };
  }

  log(level: "info" | "warn", what: string): void {
    const { service, slot } = this.identity;
    this.context.env.log(level, `${this.name} ${what}`, { service, slot });
  }
}
