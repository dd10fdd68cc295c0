import { constants } from "node:os";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;

/** The command was cut short from outside. It says nothing, and exits as a program that the signal had killed. */
export class Interruption extends Error {
  readonly exitCode: number;

  constructor(signal: NodeJS.Signals) {
    super(signal);
    this.exitCode = 128 + constants.signals[signal];
  }
}

/** Runs work that must clear up after itself. Its signal aborts at Ctrl-C, at a request to stop, or when stdout's reader goes. */
export async function interruptibly<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const stop = new AbortController();
  const interrupt = (signal: NodeJS.Signals) => stop.abort(new Interruption(signal));
  const loseReader = () => interrupt("SIGPIPE");
  for (const signal of SIGNALS) process.on(signal, interrupt);
  process.stdout.once("error", loseReader);
  try {
    return await work(stop.signal);
  } catch (error) {
    throw stop.signal.reason ?? error;
  } finally {
    for (const signal of SIGNALS) process.off(signal, interrupt);
    process.stdout.off("error", loseReader);
  }
}
