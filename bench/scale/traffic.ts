import { HttpTransport } from "../../agent/host/transport.ts";
import type { Request, Socket, SocketRequest, Transport } from "../../agent/platform/platform.ts";
import { DOORBELL } from "../../schemas/protocol/doorbell.ts";

export interface Exchange {
  sentAt: number;
  /** 0 if no answer came. Undefined while it waits, and for the opening of a socket. */
  status?: number;
  hasRetryAfter?: boolean;
}

/** What a cluster's agents have sent, as they saw it. */
export class Traffic {
  readonly exchanges: Exchange[] = [];
  /** Only the agents can count these, since the platform answers pings without waking the object. */
  socketMessages = 0;
  /** In the bodies of answers. */
  bytesReceived = 0;

  constructor(readonly allowsSockets: boolean) {}

  since(time: number): Exchange[] {
    return this.exchanges.filter(({ sentAt }) => sentAt >= time);
  }
}

/** The most that were sent within any one second. */
export function peakPerSecond(exchanges: Exchange[]): number {
  let [first, peak] = [0, 0];
  for (const [last, { sentAt }] of exchanges.entries()) {
    while ((exchanges[first]?.sentAt ?? Infinity) <= sentAt - 1_000) first += 1;
    peak = Math.max(peak, last - first + 1);
  }
  return peak;
}

export class CountedTransport implements Transport {
  readonly #http = new HttpTransport();
  #socket: Socket | undefined;
  #onText: SocketRequest["onText"] | undefined;
  #isCut = false;

  constructor(private readonly traffic: Traffic) {}

  async post(request: Request): ReturnType<Transport["post"]> {
    const exchange = this.#begin();
    try {
      const answer = await this.#http.post(request);
      exchange.hasRetryAfter = answer.retryAfterMs !== undefined;
      exchange.status = answer.status;
      this.traffic.bytesReceived += Buffer.byteLength(answer.text);
      return answer;
    } finally {
      exchange.status ??= 0;
    }
  }

  connect(request: SocketRequest): Socket {
    if (!this.traffic.allowsSockets) {
      const timer = setTimeout(() => request.onClose("WebSockets are blocked"));
      return { send() {}, close: () => clearTimeout(timer) };
    }
    this.#begin();
    const socket = this.#http.connect(request);
    this.#socket = socket;
    this.#onText = request.onText;
    return {
      send: (text) => {
        this.traffic.socketMessages += 1;
        socket.send(text);
      },
      close: () => this.#isCut || socket.close(),
    };
  }

  /** Makes the agent sync, as if the control plane had asked. */
  ring(): void {
    this.#onText?.(DOORBELL.ring);
  }

  /** A host that dies says no goodbye, so its socket stays open. */
  cut(): void {
    this.#isCut = true;
  }

  close(): void {
    this.#socket?.close();
    this.#http.close();
  }

  #begin(): Exchange {
    const exchange = { sentAt: performance.now() };
    this.traffic.exchanges.push(exchange);
    return exchange;
  }
}
