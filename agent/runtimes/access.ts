// What a runtime offers to sessions.
import type { Socket } from "node:net";
import type { Command, TerminalSize } from "../../schemas/protocol/session.ts";
import type { Look } from "../archive/paths.ts";
import type { Content } from "../storage/state-files.ts";
import type { Launch, Owner } from "./runtime.ts";

/** A running task. Its launch is complete. */
export interface Target {
  id: string;
  launch: Launch;
}

export interface Output {
  stream: "stdout" | "stderr";
  bytes: Buffer;
}

/** Enough to end a command, and all that it started, even for a later agent. */
export type CommandHandle = Content<"commands">["commands"][number];

export interface RunningCommand {
  handle: CommandHandle;
  /** Resolves when the command has taken them. What it no longer reads is dropped. */
  write(bytes: Uint8Array): Promise<void>;
  endInput(): void;
  /** The command waits while this isn't read. */
  output: AsyncIterable<Output>;
  resize(size: TerminalSize): Promise<void>;
  /** Once its output has ended. */
  exitCode(): Promise<number>;
  /** Lets go of its input and output. */
  detach(): void;
}

export interface Usage {
  /** When it was measured, in milliseconds. */
  at: number;
  cpuMs: number;
  memoryBytes: number;
  /** Undefined on the host's network. */
  network?: { receivedBytes: number; sentBytes: number } | undefined;
}

export interface TaskFileSystem {
  look: Look;
  /** A tar archive of a folder's contents, or else of the one file. */
  pack(path: string, isFolder: boolean, signal: AbortSignal): Promise<AsyncIterable<Uint8Array>>;
  unpack(folder: string, archive: AsyncIterable<Uint8Array>, signal: AbortSignal): Promise<void>;
}

/** Each call rejects with a message fit for the person who asked. */
export interface TaskAccess {
  /** @param marker Goes in the command's environment, which is how its processes are found again. */
  exec(target: Target, command: Command, marker: string): Promise<RunningCommand>;

  /** Starts a prepared launch as a one-off task. It isn't among the runtime's instances, and `end` removes it. */
  run(owner: Owner, launch: Launch, command: Command, marker: string): Promise<RunningCommand & { id: string }>;

  /** Asks what is left of a command to stop, and soon kills it. */
  end(handle: CommandHandle): Promise<void>;

  filesOf(target: Target): TaskFileSystem;

  /** Returns what opens a connection to the task's port, until the signal aborts. */
  dialer(target: Target, port: number, signal: AbortSignal): () => Promise<Socket>;

  /** In the order of the ids. Undefined for one that has stopped meanwhile. */
  measure(ids: string[]): Promise<(Usage | undefined)[]>;
}

/** A command couldn't be started. */
export class StartError extends Error {
  /** As a shell has it: 127 for a program that isn't there, and 126 for one that can't be run. */
  readonly exitCode: number;

  constructor(message: string, isMissing: boolean) {
    super(message);
    this.exitCode = isMissing ? 127 : 126;
  }
}
