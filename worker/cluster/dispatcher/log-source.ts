import type { LogsOpen } from "../../../schemas/protocol/logs.ts";
import { LogFeed } from "./log-feed.ts";

/** An agent serves all its requests at once, and holds two batches for each. */
const MAX_CATCHING_UP = 16;

/** One node's part in a reading. An agent reads one service for each request, so a stack's take turns. */
export class LogSource {
  /** By request id. */
  readonly feeds = new Map<string, LogFeed>();
  error: string | undefined;
  readonly #waiting: string[] = [];
  #asked = 0;
  #catchingUp = 0;

  constructor(
    private readonly readingId: string,
    private readonly selection: LogsOpen,
    public heardAt: number,
    /** By the wall clock, like the times of lines. */
    private readonly openedAt: number,
  ) {}

  get caughtUp(): boolean {
    return this.#catchingUp === 0;
  }

  /** Adds those that it isn't reading yet. */
  want(services: Iterable<string>, now: number): void {
    const known = new Set([...this.#waiting, ...Array.from(this.feeds.values(), ({ request }) => request.service)]);
    if (this.caughtUp) this.heardAt = now;
    this.#waiting.push(...[...new Set(services)].filter((service) => !known.has(service)));
    this.#askForMore();
  }

  /** The feed's past lines have all come. Returns whether the node has a new request. */
  catchUp(feed: LogFeed): boolean {
    if (feed.caughtUp) return false;
    feed.caughtUp = true;
    this.#catchingUp -= 1;
    if (!goesOn(this.selection)) this.feeds.delete(feed.request.id);
    return this.#askForMore();
  }

  /** Asks an agent that has restarted to go on where the feed ended. */
  resume(feed: LogFeed): void {
    if (feed.caughtUp) this.#catchingUp += 1;
    this.feeds.delete(feed.request.id);
    feed.resumeAs(this.#nextId());
    this.feeds.set(feed.request.id, feed);
    this.error = undefined;
  }

  #nextId(): string {
    return this.#asked++ === 0 ? this.readingId : `${this.readingId}x${this.#asked - 1}`;
  }

  #askForMore(): boolean {
    const services = this.#waiting.splice(0, MAX_CATCHING_UP - this.#catchingUp);
    for (const service of services) {
      const id = this.#nextId();
      this.feeds.set(id, new LogFeed(id, service, this.selection, this.openedAt));
      this.#catchingUp += 1;
    }
    return services.length > 0;
  }
}

/** A container that has failed writes no more. */
export const goesOn = ({ follow, previous }: LogsOpen) => follow === true && !previous;
