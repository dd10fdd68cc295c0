import { parseJson } from "../../schemas/primitives/json.ts";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import { formatDuration } from "../../schemas/primitives/milliseconds.ts";
import { type Message, Sample, type SessionKind } from "../../schemas/protocol/session.ts";
import { CLOSE, PING_INTERVAL_MS, PONG, SILENCE_MS } from "../../streams/wire.ts";

/** A ring, a sync and a connection, each of which may be tried twice. */
const JOIN_MS = 20_000;
const SAMPLE = JSON.stringify({ type: "sample" } satisfies Message);

/** What is known of one end of a session. It outlasts hibernation, a little out of date. */
export interface Party {
  /** Absent for the client. */
  node?: string;
  heardAt: number;
  /** When it last sent more than a pong. */
  activeAt: number;
}

export interface Side {
  party: Party;
  send(data: string | ArrayBuffer): void;
  close(): void;
}

export interface Terms {
  kind: SessionKind;
  idleMs: number;
  node: string | undefined;
  openedAt: number;
}

const say = (side: Side | undefined, message: Message) => side?.send(JSON.stringify(message));

/**
 * Passes messages between a session's client and its agent, or for stats its agents. It keeps none of them.
 * A method that returns a text has found the session to be over, for that reason.
 */
export class Relay {
  #client: Side | undefined;
  readonly #agents = new Map<string, Side>();

  constructor(
    private readonly terms: Terms,
    sides: Side[],
  ) {
    for (const side of sides) {
      if (side.party.node === undefined) this.#client = side;
      else this.#agents.set(side.party.node, side);
    }
  }

  get #isStats(): boolean {
    return this.terms.kind === "stats";
  }

  get #sides(): Side[] {
    return [...(this.#client ? [this.#client] : []), ...this.#agents.values()];
  }

  addAgent(node: string, side: Side): string | undefined {
    const earlier = this.#agents.get(node);
    earlier?.close();
    if (!earlier && this.#agents.size >= LIMITS.statsNodes) return void side.close();
    this.#agents.set(node, side);
    if (this.#isStats) return undefined;
    if (earlier) return `the agent of node ${node} has restarted`;
    return void say(this.#client, { type: "connected" });
  }

  receive(from: Side, data: string | ArrayBuffer, now: number): string | undefined {
    const { party } = from;
    party.heardAt = now;
    if (data === PONG) return undefined;
    if (data === CLOSE) return party.node === undefined ? "the session was closed" : this.drop(from);
    if ((typeof data === "string" ? data.length : data.byteLength) > LIMITS.sessionMessageBytes)
      return this.drop(from, `it sent a message of over ${LIMITS.sessionMessageBytes} bytes`);
    party.activeAt = now;
    if (party.node === undefined) {
      // The role `read` may open stats, so nothing else of its client's reaches a node.
      if (!this.#isStats || data === SAMPLE) for (const agent of this.#agents.values()) agent.send(data);
    } else if (this.#isStats) {
      const sample = Sample.safeParse(typeof data === "string" && parseJson(data)).data;
      if (sample) say(this.#client, { ...sample, node: party.node });
    } else {
      this.#client?.send(data);
    }
    return undefined;
  }

  /** A side has gone, or is given up. */
  drop(side: Side, why?: string): string | undefined {
    const { node } = side.party;
    if (node === undefined) return why ? `the client was dropped: ${why}` : "the client has gone";
    if (this.#agents.get(node) !== side) return undefined;
    if (!this.#isStats) return `the connection to node ${node} was lost${why ? `: ${why}` : ""}`;
    this.dropNode(node, why);
    return undefined;
  }

  /** Stats go on without it. */
  dropNode(node: string, reason: string | undefined): void {
    this.#agents.get(node)?.close();
    this.#agents.delete(node);
    say(this.#client, { type: "left", node, reason });
  }

  /** Pings the sides, and judges them. Call it at `nextCheck`. */
  check(now: number): string | undefined {
    if (!this.#client) return "the control plane has restarted";
    if (now >= this.#joinDeadline)
      return `node ${this.terms.node} didn't join the session in ${formatDuration(JOIN_MS)}`;
    if (now >= this.#idleDeadline) return `the session was idle for ${formatDuration(this.terms.idleMs)}`;
    for (const side of this.#sides) {
      const reason = now - side.party.heardAt >= SILENCE_MS ? this.drop(side, "it fell silent") : undefined;
      if (reason !== undefined) return reason;
    }
    for (const side of this.#sides) say(side, { type: "ping" });
    return undefined;
  }

  nextCheck(now: number): number {
    return Math.min(now + PING_INTERVAL_MS, this.#joinDeadline, this.#idleDeadline);
  }

  /** Nothing more passes after this. The sides are told, and closed, by the function that it returns. */
  end(): (reason: string) => void {
    const sides = this.#sides;
    this.#client = undefined;
    this.#agents.clear();
    return (reason) => {
      for (const side of sides) {
        say(side, { type: "ended", reason });
        side.close();
      }
    };
  }

  get #joinDeadline(): number {
    return this.#isStats || this.#agents.size > 0 ? Infinity : this.terms.openedAt + JOIN_MS;
  }

  /** Waiting for the agent isn't idling. */
  get #idleDeadline(): number {
    if (this.#joinDeadline < Infinity) return Infinity;
    return Math.max(...this.#sides.map(({ party }) => party.activeAt)) + this.terms.idleMs;
  }
}
