const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Takes over the signals that ask a program to end, for good: a second Ctrl-C must not cut a clean-up short. */
export function listenForStop(): AbortController {
  const stop = new AbortController();
  for (const signal of STOP_SIGNALS) process.on(signal, () => stop.abort());
  return stop;
}

export function whenAborted(signal: AbortSignal): Promise<undefined> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve(undefined);
    else signal.addEventListener("abort", () => resolve(undefined), { once: true });
  });
}

/** Calls `create`, and removes the listeners that it added for those signals. */
export function withoutStopListeners<T>(create: () => T): T {
  const before = new Set(STOP_SIGNALS.flatMap((signal) => process.listeners(signal)));
  const created = create();
  for (const signal of STOP_SIGNALS) {
    for (const listener of process.listeners(signal)) if (!before.has(listener)) process.off(signal, listener);
  }
  return created;
}
