// One recorder serves all of a host's tasks, and outlives any agent. It is there for as long as its pipe has a reader.

import { spawn } from "node:child_process";
import { closeSync, constants, existsSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { hasReader, makeFifos } from "./fifo.ts";
import { openOutput } from "./output-writer.ts";
import { makePipeFolder, pipeFolderOf } from "./pipe-folder.ts";
import { record } from "./recorder.ts";

/** These keep it small: no optimising compiler, few threads, and a young generation of 1 MB. */
const NODE_FLAGS = ["--no-opt", "--v8-pool-size=1", "--max-semi-space-size=1"];

const bellOf = (root: string) => join(pipeFolderOf(root), "recorder");

export const hasRecorder = (root: string) => hasReader(bellOf(root));

/** Has the recorder look for new pipes, and starts one if there is none. */
export function wakeRecorder(root: string): void {
  makePipeFolder(root);
  if (!existsSync(bellOf(root))) makeFifos(bellOf(root));
  const isThere = hasRecorder(root);
  const bell = openSync(bellOf(root), constants.O_RDWR | constants.O_NONBLOCK);
  try {
    if (isThere) return void writeSync(bell, "\n");
    // Given as text, it needs no file that an upgrade could replace, and loads none of the agent.
    const script = `(${record})(fs, net, ${openOutput}, ${JSON.stringify(pipeFolderOf(root))})`;
    spawn(process.execPath, [...NODE_FLAGS, "--eval", script], {
      cwd: root,
      env: { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH },
      detached: true,
      stdio: ["ignore", "ignore", "ignore", bell],
    })
      // Whoever needs a recorder finds that there is none, and tries again.
      .on("error", () => undefined)
      .unref();
  } finally {
    closeSync(bell);
  }
}
