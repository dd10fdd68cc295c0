// A run writes to two named pipes, and the recorder reads them.

import { closeSync, constants, openSync, readdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isPrivate } from "../private-folder.ts";
import { hasReader, makeFifos, openToWrite } from "./fifo.ts";
import { within } from "./group.ts";
import { makePipeFolder, pipeFolderOf } from "./pipe-folder.ts";
import { wakeRecorder } from "./recorder-process.ts";

const RECORDER_START_MS = 30_000;
/** A process that has left its task's group can hold the pipes open for ever. */
const DRAIN_MS = 2_000;

function pipesOf(folder: string) {
  const stem = join(pipeFolderOf(dirname(folder)), basename(folder));
  return [`${stem}.stdout`, `${stem}.stderr`] as const;
}

/** Whether more output may yet reach the task's files. */
export const isPiped = (folder: string) => pipesOf(folder).some(hasReader);

/** Waits for the last output of a run that has ended. */
export const awaitDrained = (folder: string) => within(DRAIN_MS, () => !isPiped(folder));

/** For a task that won't run again. The last takes the folder of pipes with it. */
export async function removePipes(folder: string): Promise<void> {
  await awaitDrained(folder);
  const parent = pipeFolderOf(dirname(folder));
  if (!isPrivate(parent)) return;
  for (const path of pipesOf(folder)) rmSync(path, { force: true });
  if (!readdirSync(parent).some((name) => name.endsWith(".stderr"))) rmSync(parent, { recursive: true });
}

/** Makes a run's pipes, and gives their descriptors once the recorder is reading. */
export async function withPipes<T>(
  folder: string,
  use: (pipes: { stdout: number; stderr: number }) => Promise<T>,
): Promise<T> {
  const paths = pipesOf(folder);
  const descriptors: number[] = [];
  const hold = (descriptor: number) => {
    descriptors.push(descriptor);
    return descriptor;
  };
  makePipeFolder(dirname(folder));
  for (const path of paths) rmSync(path, { force: true });
  makeFifos(...paths);
  try {
    // The recorder takes only pipes that have a writer, and a writer can only open one that has a reader.
    for (const path of paths) {
      const reader = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
      try {
        hold(openToWrite(path));
      } finally {
        closeSync(reader);
      }
    }
    const isRecorded = await within(RECORDER_START_MS, () => {
      wakeRecorder(dirname(folder));
      return paths.every(hasReader);
    });
    if (!isRecorded) throw new Error("the process that records its output didn't start");
    // As a reader of its own pipes, a program gets no SIGPIPE if the recorder is killed.
    return await use({ stdout: hold(openSync(paths[0], "r+")), stderr: hold(openSync(paths[1], "r+")) });
  } finally {
    for (const descriptor of descriptors) closeSync(descriptor);
  }
}
