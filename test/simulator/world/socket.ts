import type { Binding, Socket } from "../../../worker/cluster/platform/platform.ts";

/** The agent's end of a WebSocket, as the control plane reaches it through the network. */
export interface Peer {
  onText(text: string): void;
  onClose(): void;
}

/** The control plane's end of a WebSocket. It outlives the object's memory, as a hibernating one does. */
export class ServerSocket implements Socket {
  binding: Binding | undefined;
  lastPingAt: number | undefined;

  constructor(
    readonly nodeId: string,
    readonly id: string,
    private readonly peer: Peer,
    private readonly open: Set<ServerSocket>,
  ) {
    open.add(this);
  }

  get isOpen(): boolean {
    return this.open.has(this);
  }

  bind(binding: Binding): void {
    this.binding = JSON.parse(JSON.stringify(binding));
  }

  pingedAt(): number | undefined {
    return this.lastPingAt;
  }

  send(text: string): void {
    if (this.isOpen) this.peer.onText(text);
  }

  /** Tells the agent that it has closed, whatever this end knows. */
  cut(): void {
    this.peer.onClose();
  }

  close(): void {
    if (this.open.delete(this)) this.peer.onClose();
  }
}
