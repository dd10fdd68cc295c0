import { existsSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { join, resolve } from "node:path";
import { VERSION } from "../../../schemas/primitives/version.ts";
import { bootId } from "../../host/process-identity.ts";
import type { TaskAccess } from "../access.ts";
import { failedAtOf, instanceName, keptName } from "../instance-name.ts";
import { LOOPBACK, probeNetwork } from "../network-probe.ts";
import { requireFreePorts } from "../ports.ts";
import type {
  Instance,
  Launch,
  LogReader,
  LogSelection,
  Observation,
  Owner,
  Probe,
  ProbeResult,
  Runtime,
} from "../runtime.ts";
import { isAlive, stopGroup } from "./group.ts";
import { ProcessLog } from "./logs.ts";
import { isPiped, removePipes } from "./pipes.ts";
import { trimOutput } from "./plain-files.ts";
import { probeByCommand } from "./probe.ts";
import { resolveProgram } from "./program.ts";
import { hasRecorder, wakeRecorder } from "./recorder-process.ts";
import { beginRun, settleRun } from "./run.ts";
import { DamagedRecordError, type Run, TaskFolder } from "./task-folder.ts";

const PATROL_MS = 250;

/** Runs tasks as host processes that outlive the agent. All that it knows of them is in `folder`. */
export class ProcessRuntime implements Runtime {
  readonly name = "process";
  readonly #root: string;
  readonly #listeners = new Set<() => void>();
  /** By instance id. The exit of an earlier agent's child can only be found by looking. */
  readonly #running = new Map<string, { run: Run; adopted: boolean }>();

  constructor(folder: string) {
    this.#root = resolve(folder);
  }

  async access(): Promise<TaskAccess> {
    return (await import("./access.ts")).processAccess((id) => this.#running.get(id)?.run.pid);
  }

  async observe(owner: Owner): Promise<Observation> {
    try {
      mkdirSync(this.#root, { recursive: true, mode: 0o700 });
      const folders = readdirSync(this.#root, { withFileTypes: true }).filter((entry) => entry.isDirectory());
      const all = folders.flatMap(({ name }) => this.#instance(owner, name) ?? []);
      const instances = all.filter(({ id }) => failedAtOf(id) === undefined);
      const kept = all.flatMap(({ id, service, slot }) => {
        const failedAt = failedAtOf(id);
        return failedAt === undefined ? [] : { id, service, slot, failedAt };
      });
      return { version: VERSION, epoch: bootId(), date: Date.now() + 1, instances, kept };
    } catch (cause) {
      throw new Error(`can't read the process records in ${this.#root}: ${(cause as Error).message}`, { cause });
    }
  }

  watch(_owner: Owner, onChange: () => void): () => void {
    const pollProcesses = setInterval(() => this.#pollProcesses(), PATROL_MS);
    this.#listeners.add(onChange);
    return () => {
      clearInterval(pollProcesses);
      this.#listeners.delete(onChange);
    };
  }

  async prepare(): Promise<undefined> {}

  async create(owner: Owner, launch: Launch): Promise<string> {
    const { service, slot, specHash, hostPorts } = launch;
    const { stopSignal = "SIGTERM", stopGraceMs, fenceAfterMs, shutdownDelayMs } = launch.template;
    const id = instanceName(owner, launch);
    const folder = this.#folder(id);
    const task = { service, slot, specHash, hostPorts, stopGraceMs, fenceAfterMs, shutdownDelayMs };
    if (!folder.read())
      await folder.write({ owner: { clusterId: owner.clusterId, node: owner.node }, task, stopSignal });
    return id;
  }

  async start(id: string, launch: Launch): Promise<void> {
    const folder = this.#folder(id);
    const record = folder.read();
    if (!record) throw new Error("its record was removed");
    if (settleRun(folder, record.run).state === "running") return;

    const program = await resolveProgram(launch.template);
    await requireFreePorts(launch);
    const run = await beginRun(folder, record, program, () => this.#notify());
    this.#running.set(id, { run, adopted: false });
  }

  async stop(id: string, graceMs: number): Promise<void> {
    const folder = this.#folder(id);
    const record = folder.read();
    if (!record?.run) return;
    await stopGroup(record.run, record.stopSignal, graceMs);
    settleRun(folder, record.run);
  }

  async remove(id: string): Promise<void> {
    const folder = this.#folder(id);
    if (settleRun(folder, folder.read()?.run).state === "running") throw new Error("its process is still running");
    this.#running.delete(id);
    await removePipes(folder.path);
    await folder.remove();
  }

  async keep(id: string, failedAt = Date.now() + 1): Promise<void> {
    const { path } = this.#folder(id);
    this.#running.delete(id);
    await removePipes(path);
    if (existsSync(path)) renameSync(path, keptName(path, failedAt));
  }

  async probe(_id: string, launch: Launch, probe: Probe, timeoutMs: number): Promise<ProbeResult> {
    if (probe.kind !== "command") return probeNetwork(LOOPBACK, probe, timeoutMs);
    const { env = {}, secrets = [], configs = [] } = launch.template;
    const lacking = [...secrets, ...configs].find((use) => use.env !== undefined && env[use.env] === undefined);
    if (lacking) throw new Error(`its check can't be run until the control plane has sent ${lacking.name}`);
    return probeByCommand(launch.template, probe.command, timeoutMs);
  }

  logs(id: string, selection: LogSelection): LogReader {
    return new ProcessLog(this.#folder(id), selection, () => this.#running.has(id));
  }

  async tidy(): Promise<void> {}

  #folder(id: string): TaskFolder {
    return new TaskFolder(join(this.#root, id));
  }

  #instance(owner: Owner, id: string): Instance | undefined {
    const folder = this.#folder(id);
    try {
      const record = folder.read();
      if (record?.owner.clusterId !== owner.clusterId || record.owner.node !== owner.node) return undefined;
      const { task, run } = record;
      const status = settleRun(folder, run);
      if (!run || status.state !== "running") this.#running.delete(id);
      else if (!this.#running.has(id)) this.#running.set(id, { run, adopted: true });
      return { id, ...task, ...status, lastRun: status.state === "exited" ? run?.id : undefined };
    } catch (error) {
      // One bad file must not cost the other tasks. `create` reports it, as its own task's reason.
      if (error instanceof DamagedRecordError) return undefined;
      throw error;
    }
  }

  #pollProcesses(): void {
    const lacksRecorder = this.#running.size > 0 && !hasRecorder(this.#root);
    for (const [id, { run, adopted }] of this.#running) {
      try {
        if (adopted && !isAlive(run)) {
          this.#running.delete(id);
          this.#notify();
        }
        if (lacksRecorder && isPiped(this.#folder(id).path)) wakeRecorder(this.#root);
        trimOutput(this.#folder(id).plainOutputPath);
      } catch {
        // None of it is worth the agent's life, and the next round tries again.
      }
    }
  }

  #notify(): void {
    for (const listener of this.#listeners) listener();
  }
}
