import type { Grant } from "../cluster/access/admit.ts";
import type { Binding, Socket } from "../cluster/platform/platform.ts";

export const DOORBELL_HEADER = "muster-doorbell";

export interface DoorbellRequest {
  grant: Grant;
  id: string;
}

export const SESSION_HEADER = "muster-session";

/** Who wants in. The Worker has checked a client's ticket, and the cluster has admitted an agent. */
export interface SessionJoin {
  cluster: string;
  id: string;
  /** An agent's. */
  node?: string;
}

/** Null once we have closed it: the platform lists a socket until the other end agrees, which may be never. */
type Attachment = { nodeId: string; id: string; binding?: Binding } | null;

/** Takes a new doorbell in such a way that the object can hibernate with it open. Returns the agent's end. */
export function acceptSocket(context: DurableObjectState, nodeId: string, id: string): WebSocket {
  const { 0: theirs, 1: ours } = new WebSocketPair();
  context.acceptWebSocket(ours, [nodeId]);
  ours.serializeAttachment({ nodeId, id } satisfies Attachment);
  return theirs;
}

export function socketOf(context: DurableObjectState, webSocket: WebSocket): Socket | undefined {
  const attachment: Attachment = webSocket.deserializeAttachment();
  return attachment ? new HibernatingSocket(context, webSocket, attachment) : undefined;
}

class HibernatingSocket implements Socket {
  readonly nodeId: string;
  readonly id: string;
  binding: Binding | undefined;

  constructor(
    private readonly context: DurableObjectState,
    private readonly webSocket: WebSocket,
    attachment: NonNullable<Attachment>,
  ) {
    ({ nodeId: this.nodeId, id: this.id, binding: this.binding } = attachment);
  }

  bind(binding: Binding): void {
    this.binding = binding;
    this.webSocket.serializeAttachment({ nodeId: this.nodeId, id: this.id, binding } satisfies Attachment);
  }

  pingedAt(): number | undefined {
    return this.context.getWebSocketAutoResponseTimestamp(this.webSocket)?.getTime();
  }

  send(text: string): void {
    unlessBroken(() => this.webSocket.send(text));
  }

  close(): void {
    this.webSocket.serializeAttachment(null);
    unlessBroken(() => this.webSocket.close(1000));
  }
}

/** A socket may break at any moment, and then throws. Its close event follows. */
export function unlessBroken(use: () => void): void {
  try {
    use();
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
  }
}
