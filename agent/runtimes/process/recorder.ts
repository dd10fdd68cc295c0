import type * as Fs from "node:fs";
import type * as Net from "node:net";
import type { openOutput } from "./output-writer.ts";

/**
 * The recorder's program: it copies each task's pipes to the task's files, and ends when no pipe has a writer.
 * It runs from its own text in the folder of all tasks, so it may use nothing but its arguments and Node's globals.
 */
export function record(fs: typeof Fs, net: typeof Net, open: typeof openOutput, pipeFolder: string): void {
  process.title = "muster-output";
  const buffer = Buffer.alloc(65_536);
  /** By inode, since each of a task's runs has new pipes of the same names. */
  const runs = new Set<number>();
  let active = 0;
  let lastMs = 0;
  let prefix = "";
  let count = 0;

  // The last six digits count a millisecond's lines from 1, so no two have one time, and none goes back.
  function stamp(): string {
    const now = Math.max(Date.now(), count < 999_999 ? lastMs : lastMs + 1);
    if (now > lastMs) [lastMs, prefix, count] = [now, new Date(now).toISOString().slice(0, -1), 0];
    return `${prefix}${String(++count).padStart(6, "0")}Z`;
  }

  /** What the pipe holds now, or undefined if it is empty and has no writer. */
  function peek(fd: number): string | undefined {
    try {
      return buffer.toString("latin1", 0, fs.readSync(fd, buffer)) || undefined;
    } catch {
      return "";
    }
  }

  function attach(folder: string): void {
    const { ino } = fs.statSync(`${pipeFolder}/${folder}.stderr`);
    if (runs.has(ino)) return;
    const pipes = ["stdout", "stderr"].map((stream) => {
      const fd = fs.openSync(`${pipeFolder}/${folder}.${stream}`, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
      return { stream, fd, first: peek(fd) };
    });
    if (pipes.some(({ first }) => first === undefined) && !pipes.some(({ first }) => first)) {
      for (const { fd } of pipes) fs.closeSync(fd);
      return;
    }
    const output = open(fs, folder, stamp);
    let left = pipes.length;
    runs.add(ino);
    for (const { stream, fd, first } of pipes) {
      if (first) output.write(stream, first);
      new net.Socket({ fd, writable: false })
        .on("data", (bytes) => output.write(stream, bytes.toString("latin1")))
        .on("error", () => undefined)
        .on("close", () => {
          if (stream === "stderr") runs.delete(ino);
          if (--left > 0) return;
          output.close();
          if (--active === 0) process.exit();
        });
    }
    active++;
  }

  function scan(): void {
    for (const folder of fs.readdirSync(".")) {
      try {
        attach(folder);
      } catch {
        // It isn't a task that has pipes.
      }
    }
    if (active === 0) process.exit();
  }

  new net.Socket({ fd: 3, writable: false }).on("data", scan);
  scan();
}
