import type { Assignment, TaskIdentity } from "../../schemas/sync.ts";
import type { RuntimeName, Template } from "../../schemas/template.ts";

/** Whose containers these are. A runtime shows and touches no others. */
export interface Owner {
  clusterId: string;
  node: string;
}

/** A task with all that it takes to run it. `template.env` is complete: a runtime adds nothing of Muster's. */
export interface Launch extends Assignment {
  template: Template;
}

/** A container or a process, as its runtime sees it. */
export interface Instance extends TaskIdentity {
  id: string;
  /** `created` has never started. */
  state: "created" | "running" | "paused" | "exited";
  exitCode?: number | undefined;
  outOfMemory?: boolean | undefined;
  // These are kept with the instance, so that a stray can be adopted or stopped without its template.
  hostPorts: number[];
  stopGraceMs: number;
  fenceAfterMs?: number | undefined;
}

export interface Observation {
  version: string;
  /** Differs after the engine restarts, which tells exits that it caused from a program's own. */
  epoch: string;
  instances: Instance[];
}

/** `start` failed because another program holds a host port. */
export class PortInUseError extends Error {
  constructor(
    readonly port: number,
    message: string,
  ) {
    super(message);
  }
}

/**
 * A way to run tasks. Every call ends in bounded time, and rejects with a message fit to be a
 * task's reason. `start`, `stop` and `remove` succeed when the instance is already in that state.
 */
export interface Runtime {
  readonly name: RuntimeName;

  /** Everything of the owner's, stopped or not. Rejects while the runtime is unusable. */
  observe(owner: Owner): Promise<Observation>;

  /** Calls `onChange` when observing again may show something new. Only a hint. Returns a way to stop. */
  watch(owner: Owner, onChange: () => void): () => void;

  /** Fetches what `create` needs, unless it is here already. May take minutes. */
  prepare(launch: Launch, signal: AbortSignal): Promise<void>;

  /** Makes an instance without starting it, and returns its id. */
  create(owner: Owner, launch: Launch): Promise<string>;

  /** Starts a created instance, or an exited one again. */
  start(id: string, launch: Launch): Promise<void>;

  /** Sends the stop signal, then SIGKILL no later than `graceMs` after. Resolves when it has exited. */
  stop(id: string, graceMs: number): Promise<void>;

  /** Deletes a stopped instance, and never a volume. */
  remove(id: string): Promise<void>;
}
