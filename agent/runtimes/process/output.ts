// A run's output is in files named output-<run's start>-<part>.log, which the recorder writes.
import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { plainFiles } from "./plain-files.ts";
import type { TaskFolder } from "./task-folder.ts";

const EARLIER_FILES = 4;

export interface OutputFile {
  path: string;
  /** The date at which its run began, which is later for each run. */
  run: number;
  part: number;
}

export const inOrder = (a: OutputFile, b: OutputFile) => a.run - b.run || a.part - b.part;

/** Oldest first. */
export function outputFiles(folder: string): OutputFile[] {
  const files = (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) => {
    const [, run, part] = /^output-(\d+)-(\d+)\.log$/.exec(name) ?? [];
    return run ? { path: join(folder, name), run: Number(run), part: Number(part) } : [];
  });
  return files.sort(inOrder);
}

/** Gives the next run its first file, and removes the oldest of the earlier runs'. */
export function beginOutput({ path, plainOutputPath }: TaskFolder): void {
  const files = outputFiles(path);
  const earlier = [...plainFiles(plainOutputPath).filter(existsSync), ...files.map((file) => file.path)];
  for (const file of earlier.slice(0, -EARLIER_FILES)) rmSync(file);
  // Rounded up, like the date of a failure, so that a run never seems to begin before the failure that it follows.
  const run = Math.max(Date.now(), files.at(-1)?.run ?? 0) + 1;
  writeFileSync(join(path, `output-${run}-1.log`), "", { mode: 0o600 });
}
