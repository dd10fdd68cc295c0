import { setMaxListeners } from "node:events";
import type { LogRequest } from "../../schemas/protocol/logs.ts";
import type { LogsSection } from "../../schemas/protocol/sync.ts";
import type { Address } from "../control-plane/client.ts";
import type { Platform } from "../platform/platform.ts";
import { Outbox } from "./outbox.ts";
import { Reading } from "./reading.ts";
import type { Holdings } from "./sources.ts";

/** Answers each request for logs once, for as long as the control plane lists it. */
export class LogRequests {
  /** Of the section that is being served. */
  hash: string | undefined;
  readonly #served = new Map<string, AbortController>();

  constructor(
    private readonly env: Platform,
    private readonly holdings: Holdings,
    private readonly address: () => Address,
  ) {}

  serve({ hash, requests }: LogsSection): void {
    this.hash = hash;
    for (const [id, serving] of this.#served) {
      if (requests.some((request) => request.id === id)) continue;
      serving.abort();
      this.#served.delete(id);
    }
    for (const request of requests) if (!this.#served.has(request.id)) this.#begin(request);
  }

  close(): void {
    for (const serving of this.#served.values()) serving.abort();
  }

  #begin(request: LogRequest): void {
    const serving = new AbortController();
    const { signal } = serving;
    // Each task that is followed listens to it.
    setMaxListeners(0, signal);
    this.#served.set(request.id, serving);
    const outbox = new Outbox(this.env, { id: request.id, address: this.address }, signal);
    void outbox.run().then(() => serving.abort());
    void new Reading(request, this.holdings, outbox, signal).run(this.env.clock);
  }
}
