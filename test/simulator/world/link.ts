import type { Request, Transport } from "../../../agent/environment.ts";
import type { Context } from "./context.ts";
import type { Answer, ControlPlane } from "./control-plane.ts";

/** The network between one host and the control plane. It loses, delays, repeats and so reorders. */
export class Link implements Transport {
  cutOutward = false;
  cutInward = false;
  /** When the latest request that got a successful answer was sent: the most that a lease may count from. */
  lastAnsweredSentAt = 0;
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

  #carry(isCut: () => boolean, arrive: () => void): void {
    const { time, random, rates } = this.context;
    if (isCut() || random.chance(rates.lostMessage)) return;
    const delayMs = random.chance(rates.lateMessage) ? random.between(50, 15_000) : random.between(1, 20);
    time.after(delayMs, arrive);
  }
}
