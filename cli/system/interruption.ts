import { constants } from "node:os";

/** The command was cut short from outside. It says nothing, and exits as a program that the signal had killed. */
class Interruption extends Error {
  readonly exitCode: number;

  constructor(signal: NodeJS.Signals) {
    super(signal);
    this.exitCode = 128 + constants.signals[signal];
  }
}

/** Runs work that must clear up after itself. Its signal aborts at Ctrl-C, at a request to stop, or when stdout's reader goes. */
export async function interruptibly(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const)
    process.on(name, () => stop.abort(new Interruption(name)));
  process.stdout.once("error", () => stop.abort(new Interruption("SIGPIPE")));
  try {
    await work(stop.signal);
  } catch (error) {
    if (!stop.signal.aborted) throw error;
    process.exitCode = (stop.signal.reason as Interruption).exitCode;
  }
}
