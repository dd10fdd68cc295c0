import type { Sessions } from "../../../agent/sessions/sessions.ts";
import type { Converger } from "../../../agent/tasks/converger.ts";
import type { OneOff } from "../../../agent/tasks/one-off.ts";
import type { SessionRequest } from "../../../schemas/protocol/sync.ts";

/** An agent's part in sessions, without the streams: it notes what it is asked, and reports one-off tasks. */
export class SimulatedSessions implements Sessions {
  readonly attended = new Map<string, SessionRequest>();

  constructor(private readonly converger: Converger) {}

  attend(_address: unknown, request: SessionRequest, signal: AbortSignal): void {
    const { converger } = this;
    this.attended.set(request.id, request);
    signal.addEventListener("abort", () => this.attended.delete(request.id));
    const [observer] = converger.observers;
    if (!request.oneOff || !observer) return;
    const oneOff: OneOff = { launch: request.oneOff, observer, state: "running", containerId: request.id };
    converger.oneOffs.add(oneOff);
    signal.addEventListener("abort", () => converger.removeOneOff(oneOff));
  }

  /** The first secret or config that a one-off task needs, and that its node lacks. */
  lackedBy({ oneOff }: SessionRequest): string | undefined {
    return oneOff && this.converger.inputs.lackedBy(oneOff);
  }

  async settled(): Promise<void> {}
}
