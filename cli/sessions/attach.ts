// Joins this process's input, output and terminal to a remote command's.
import type { Writable } from "node:stream";
import type { RemoteCommand } from "../../client/index.ts";
import type { Command } from "../../schemas/protocol/session.ts";
import { LentTerminal } from "./local-terminal.ts";

/** These are a program's bytes, for a terminal or a file as they are, so nothing is escaped. */
async function copy(source: AsyncIterable<Uint8Array>, output: Writable): Promise<void> {
  for await (const bytes of source) {
    await new Promise((resolve, reject) =>
      output.write(bytes, (error) => (error ? reject(error) : resolve(undefined))),
    );
  }
}

/** Gives the exit code, once all output has been written. */
export async function attach(remote: RemoteCommand, { stdin = false, terminal }: Command): Promise<number> {
  const lent = terminal && new LentTerminal(stdin, remote.resize);
  let code: number | undefined;
  try {
    const input = stdin ? remote.stdin.pipeFrom(process.stdin) : Promise.resolve();
    const output = Promise.all([
      copy(lent?.watch(remote.stdout) ?? remote.stdout, process.stdout),
      copy(remote.stderr, process.stderr),
    ]);
    const exit = output.then(remote.exitCode);
    // Input that can't be read must not pass for input that has ended. Input that isn't wanted holds nothing up.
    const unreadable = input.then(
      () => exit,
      (error: NodeJS.ErrnoException) => (error.syscall ? Promise.reject(error) : exit),
    );
    code = await Promise.race([exit, unreadable]);
    return code;
  } finally {
    lent?.restore({ wasCutOff: code === undefined });
    if (stdin) process.stdin.destroy();
  }
}
