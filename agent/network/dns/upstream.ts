import { createSocket } from "node:dgram";
import { connect, isIPv6 } from "node:net";
import type { Clock } from "../../platform/platform.ts";
import { framed, messagesOf } from "./framing.ts";
import { isResponseTo, type Query, RCODE, rcodeOf } from "./messages.ts";

/** After this long, the next server is asked as well. */
export const NEXT_SERVER_MS = 1_000;
const MAX_LISTS = 256;

/** Sends a query, and calls back with the response, or with nothing if there will be none. Gives a way to end it. */
type Exchange = (query: Buffer, host: string, port: number, done: (response?: Buffer) => void) => () => void;

/** A socket for each query: its random port is half of what keeps forged responses out. */
const overUdp: Exchange = (query, host, port, done) => {
  const socket = createSocket(isIPv6(host) ? "udp6" : "udp4", (message) => {
    if (isResponseTo(query, message)) done(message);
  });
  socket.on("error", () => done());
  socket.on("connect", () => socket.send(query, (error) => error && done()));
  socket.connect(port, host);
  return () => socket.close();
};

const overTcp: Exchange = (query, host, port, done) => {
  const socket = connect({ host, port, noDelay: true });
  socket.write(framed(query));
  messagesOf(socket)
    .next()
    .then(
      ({ value }) => done(value && isResponseTo(query, value) ? value : undefined),
      () => done(),
    );
  return () => socket.destroy();
};

export const isFailure = (response: Buffer) =>
  rcodeOf(response) === RCODE.serverFailure || rcodeOf(response) === RCODE.refused;

/** Passes queries, unchanged, to other resolvers. */
export class Upstream {
  readonly #underWay = new Set<() => void>();
  /** For each list, the server that answered last. It is asked first, so that a dead one doesn't slow every query. */
  readonly #favourites = new Map<string, string>();

  constructor(
    private readonly port: number,
    private readonly clock: Clock,
  ) {}

  /** The first good response; failing that, the last bad one. */
  relay({ bytes, transport }: Query, servers: string[], timeoutMs: number): Promise<Buffer | undefined> {
    if (this.#favourites.size > MAX_LISTS) this.#favourites.clear();
    const favourite = this.#favourites.get(servers.join());
    const untried = [...servers].sort((a, b) => Number(b === favourite) - Number(a === favourite));
    const awaited = new Set<object>();
    let best: Buffer | undefined;
    return new Promise((resolve) => {
      const finish = () => {
        if (!this.#underWay.delete(finish)) return;
        awaited.clear();
        for (const end of endings) end();
        resolve(best);
      };
      const endings = [this.clock.setTimer(timeoutMs, finish)];
      const tryNext = () => {
        const server = untried.shift();
        if (server === undefined) return awaited.size === 0 ? finish() : undefined;
        const attempt = {};
        awaited.add(attempt);
        const end = (transport === "udp" ? overUdp : overTcp)(bytes, server, this.port, (response) => {
          if (!awaited.delete(attempt)) return;
          best = response ?? best;
          if (!response || isFailure(response)) return tryNext();
          this.#favourites.set(servers.join(), server);
          finish();
        });
        endings.push(end, this.clock.setTimer(NEXT_SERVER_MS, tryNext));
      };
      this.#underWay.add(finish);
      tryNext();
    });
  }

  abandon(): void {
    for (const finish of this.#underWay) finish();
  }
}
