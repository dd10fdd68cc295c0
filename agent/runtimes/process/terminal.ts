// Node can't make a pseudo-terminal, and util-linux's `script`, which every Linux host but the barest has, can.
import { execFile } from "node:child_process";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { promisify } from "node:util";
import { join } from "shlex";
import type { TerminalSize } from "../../../schemas/protocol/session.ts";
import { findExecutable, type Program } from "./program.ts";

/** The program that runs this one in a terminal, and first writes that terminal's path to descriptor 3. */
export function inTerminal(program: Program, { columns, rows }: TerminalSize): Program {
  const script = process.platform === "linux" && findExecutable("script", "/", "/usr/bin:/bin");
  if (!script) throw new Error("a terminal in a host process needs Linux, and util-linux's `script`");
  const { SHELL } = program.env;
  const shell = SHELL === undefined ? "unset SHELL" : `SHELL=${join([SHELL])}`;
  const line = `command -p tty >&3; command -p stty rows ${rows} cols ${columns}; ${shell}; exec ${join(program.command)} 3>&-`;
  const command = [script, "--quiet", "--return", "--command", line, "/dev/null"];
  return { ...program, command, env: { ...program.env, SHELL: "/bin/sh" } };
}

export function resizerOf(descriptor3: Readable): (size: TerminalSize) => Promise<void> {
  const path = new Promise<string>((resolve) => createInterface({ input: descriptor3 }).once("line", resolve));
  return async ({ columns, rows }) => {
    await promisify(execFile)("stty", ["-F", await path, "rows", `${rows}`, "cols", `${columns}`]);
  };
}
