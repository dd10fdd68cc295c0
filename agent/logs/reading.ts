import type { LogRequest } from "../../schemas/protocol/logs.ts";
import { sleep } from "../platform/backoff.ts";
import { type Clock, messageOf } from "../platform/platform.ts";
import type { LogReader, OutputLine } from "../runtimes/runtime.ts";
import type { Outbox } from "./outbox.ts";
import { type Holdings, outageFor, type Source, sourcesFor } from "./sources.ts";

const FOLLOW_INTERVAL_MS = 250;

interface Followed {
  reader: LogReader;
  isBusy: boolean;
  /** The source's `restingAfter` when it was last read to its end. */
  readAfter?: string | undefined;
}

/** Reads what one request asks for into its outbox. */
export class Reading {
  readonly #followed = new Map<string, Followed>();
  readonly #since: number | undefined;

  constructor(
    private readonly request: LogRequest,
    private readonly holdings: Holdings,
    private readonly outbox: Outbox,
    private readonly signal: AbortSignal,
  ) {
    this.#since = request.since === undefined ? undefined : Date.parse(request.since);
  }

  async run(clock: Clock): Promise<void> {
    const { request, holdings, outbox, signal } = this;
    const { tail } = request;
    const follow = request.follow && !request.previous;
    const outage = outageFor(holdings, request);
    if (outage) outbox.complain(outage);
    // One at a time, so that a node with many tasks needs no more memory than one with few.
    for (const source of sourcesFor(holdings, request)) {
      if (signal.aborted) return;
      const reader = source.runtime.logs(source.id, { tail, follow, since: this.#since, until: source.failedAt });
      this.#followed.set(source.id, { reader, isBusy: false });
      await this.#forward(source, reader.past(signal)).catch((error: unknown) =>
        outbox.complain(`${request.service}.${source.slot}: ${messageOf(error)}`),
      );
    }
    outbox.caughtUp();
    while (follow && !signal.aborted) {
      this.#follow();
      await sleep(clock, FOLLOW_INTERVAL_MS, signal);
    }
    outbox.end();
  }

  /** Opens whatever has started, or started again, since the last call. */
  #follow(): void {
    for (const source of sourcesFor(this.holdings, this.request)) {
      const { runtime, id, restingAfter } = source;
      const one = this.#followed.get(id) ?? {
        reader: runtime.logs(id, { since: this.#since, follow: true }),
        isBusy: false,
      };
      this.#followed.set(id, one);
      if (one.isBusy || (restingAfter !== undefined && restingAfter === one.readAfter)) continue;
      one.isBusy = true;
      void this.#forward(source, one.reader.next(this.signal))
        .then(() => {
          one.readAfter = restingAfter;
        })
        // The next round goes on from the same place, if the source is still there.
        .catch(() => undefined)
        .then(() => {
          one.isBusy = false;
        });
    }
    const present = new Set(this.holdings.tasks.map(({ instance }) => instance?.id));
    for (const [id, { isBusy }] of this.#followed) if (!isBusy && !present.has(id)) this.#followed.delete(id);
  }

  async #forward({ slot }: Source, output: AsyncIterable<OutputLine[]>): Promise<void> {
    for await (const lines of output) await this.outbox.add(lines.map((line) => ({ ...line, slot })));
  }
}
