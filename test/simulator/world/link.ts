import type { Request, Socket, SocketRequest, Transport } from "../../../agent/platform/platform.ts";
import { DOORBELL } from "../../../schemas/protocol/doorbell.ts";
import type { Context } from "./context.ts";
import type { Answer, ControlPlane } from "./control-plane.ts";
import type { ServerSocket } from "./socket.ts";

/** The network between one host and the control plane. It loses, delays, repeats and so reorders. */
export class Link implements Transport {
  cutOutward = false;
  cutInward = false;
  /** When the latest request that got a successful answer was sent: the most that a lease may count from. */
  lastAnsweredSentAt = 0;
  /** As a proxy does that knows nothing of WebSockets. */
  blocksSockets = false;
  /** How many of the next rings are lost. */
  ringsToLose = 0;
  #wire: { isDead: boolean; hangUp(): void } | undefined;
  #recording: Request[] | undefined;

  constructor(
    private readonly context: Context,
    private readonly controlPlane: ControlPlane,
  ) {}

  /** Returns a list that grows by every request from now on. */
  record(): Request[] {
    this.#recording = [];
    return this.#recording;
  }

  post(request: Request): Promise<Answer> {
    const { time, random, rates } = this.context;
    const sentAt = time.now;
    this.#recording?.push(request);
    return new Promise((resolve, reject) => {
      const cancelTimeout = time.after(request.timeoutMs, () => reject(new Error("it didn't answer in time")));
      const deliver = (answer: Answer | undefined) => {
        cancelTimeout();
        if (answer?.status === 200) this.lastAnsweredSentAt = Math.max(this.lastAnsweredSentAt, sentAt);
        if (answer) resolve(answer);
        else reject(new Error("the connection was reset"));
      };
      const body = JSON.stringify(request.body);
      const send = () =>
        this.#carry(
          () => this.cutOutward,
          () =>
            this.controlPlane.receive(
              request.url.replace(/^.*\/clusters\/[^/]+\//, ""),
              request.token,
              body,
              (answer) =>
                this.#carry(
                  () => this.cutInward,
                  () => deliver(answer),
                ),
            ),
        );
      send();
      if (random.chance(rates.repeatedMessage)) send();
    });
  }

  connect({ url, token, timeoutMs, onOpen, onText, onClose }: SocketRequest): Socket {
    const { time, random, rates } = this.context;
    let server: ServerSocket | undefined;
    let isClosed = false;
    const out = (arrive: () => void) => this.#carry(() => this.cutOutward || wire.isDead, arrive);
    const back = (arrive: () => void) =>
      this.#carry(
        () => this.cutInward || wire.isDead,
        () => isClosed || arrive(),
      );
    const close = () => {
      if (!isClosed) out(() => server && this.controlPlane.hangUp(server));
      isClosed = true;
      cancelTimeout();
    };
    const end = (why: string, refusal?: Answer) => () => {
      close();
      onClose(why, refusal);
    };
    const wire = { isDead: false, hangUp: close };
    this.#wire = wire;
    const cancelTimeout = time.after(timeoutMs, end("the handshake timed out"));
    const peer = {
      onClose: () => back(end("the other end closed it")),
      onText: (text: string) => {
        const isLost = text === DOORBELL.ring && (this.ringsToLose-- > 0 || random.chance(rates.lostRing));
        this.ringsToLose = Math.max(0, this.ringsToLose);
        if (!isLost) back(() => onText(text));
      },
    };
    out(() => {
      if (this.blocksSockets) return back(end("Unexpected server response: 403"));
      this.controlPlane.connect(token, url.replace(/^.*id=/, ""), peer, (socket, refusal) => {
        server = socket;
        if (!socket) return back(end("it was refused", refusal));
        back(() => {
          cancelTimeout();
          onOpen();
        });
      });
    });
    return {
      send: (text) =>
        out(() => {
          if (server && (text === DOORBELL.trouble || text === DOORBELL.waiting)) this.controlPlane.hear(server, text);
          else if (server) this.controlPlane.ping(server);
        }),
      close,
    };
  }

  /** From now on the socket carries nothing, and neither end is told. */
  severSocket(): void {
    if (this.#wire) this.#wire.isDead = true;
  }

  /** The kernel closes the socket of a process that dies. */
  hangUp(): void {
    this.#wire?.hangUp();
  }

  #carry(isCut: () => boolean, arrive: () => void): void {
    const { time, random, rates } = this.context;
    if (isCut() || random.chance(rates.lostMessage)) return;
    const delayMs = random.chance(rates.lateMessage) ? random.between(50, 15_000) : random.between(1, 20);
    time.after(delayMs, arrive);
  }
}
