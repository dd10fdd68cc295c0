import { readFileSync, writeFileSync } from "node:fs";
import { mkdir, open, readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { Id } from "../../../schemas/primitives/text.ts";
import { ReportedTask } from "../../../schemas/protocol/sync.ts";
import { parseJson } from "../json.ts";
import { Group } from "./group.ts";

const Run = Group.extend({ id: Id });
export type Run = z.infer<typeof Run>;

const TaskRecord = z.object({
  owner: z.object({ clusterId: z.string(), node: z.string() }),
  task: ReportedTask.pick({ service: true, slot: true, specHash: true, hostPorts: true }).extend({
    stopGraceMs: z.number(),
    fenceAfterMs: z.number().optional(),
    shutdownDelayMs: z.number().optional(),
  }),
  stopSignal: z.string(),
  /** The latest, which may have ended. */
  run: Run.optional(),
});
export type TaskRecord = z.infer<typeof TaskRecord>;

export class DamagedRecordError extends Error {}

/** What one task keeps on disk: its record, its output, and its latest run's exit code. */
export class TaskFolder {
  readonly plainOutputPath: string;
  readonly #recordPath: string;

  constructor(readonly path: string) {
    this.plainOutputPath = join(path, "output.log");
    this.#recordPath = join(path, "task.json");
  }

  read(): TaskRecord | undefined {
    const text = readIfPresent(this.#recordPath);
    if (text === undefined) return undefined;
    const record = parseJson(TaskRecord, text);
    if (record) return record;
    throw new DamagedRecordError(
      `${this.#recordPath} is damaged: end the task's process if it runs, then delete the file`,
    );
  }

  /** Replaces the record whole, or not at all. */
  async write(record: TaskRecord): Promise<void> {
    const draft = `${this.#recordPath}.new`;
    try {
      await mkdir(this.path, { recursive: true, mode: 0o700 });
      const file = await open(draft, "w", 0o600);
      await file
        .writeFile(JSON.stringify(record))
        .then(() => file.datasync())
        .finally(() => file.close());
      await rename(draft, this.#recordPath);
    } catch (cause) {
      throw new Error(`can't write ${this.#recordPath}: ${(cause as Error).message}`, { cause });
    }
  }

  /** Blank until the run ends, but with its room taken now, so that a disk that fills loses no code. */
  createExitFile(runId: string): string {
    writeFileSync(this.#exitPath(runId), "    ", { mode: 0o600 });
    return this.#exitPath(runId);
  }

  readExitCode(run: Run): number | undefined {
    const digits = /^(\d{1,3})\n/.exec(readIfPresent(this.#exitPath(run.id)) ?? "")?.[1];
    return digits === undefined ? undefined : Number(digits);
  }

  writeExitCode(run: Run, code: number): void {
    writeFileSync(this.#exitPath(run.id), `${code}\n`, { mode: 0o600 });
  }

  async removeExitFiles(except: Run | undefined): Promise<void> {
    for (const name of await readdir(this.path)) {
      if (name.startsWith("exit-") && name !== `exit-${except?.id}`) await rm(join(this.path, name), { force: true });
    }
  }

  async remove(): Promise<void> {
    await rm(this.#recordPath, { force: true });
    await rm(this.path, { recursive: true, force: true });
  }

  #exitPath(runId: string): string {
    return join(this.path, `exit-${runId}`);
  }
}

function readIfPresent(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  }
}
