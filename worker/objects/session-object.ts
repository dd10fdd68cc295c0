import { DurableObject } from "cloudflare:workers";
import { PING_INTERVAL_MS, SUBPROTOCOL } from "../../streams/wire.ts";
import type { Result } from "../common/request-error.ts";
import { type Party, Relay, type Side, type Terms } from "../relay/relay.ts";
import { placement } from "./hosting.ts";
import type { ObjectBindings } from "./index.ts";
import { SESSION_HEADER, type SessionJoin, unlessBroken } from "./sockets.ts";

type Stored = Terms & Omit<SessionJoin, "node">;

const KEY = "session";

/** A party is saved with its socket, for hibernation, at most this often. */
const SAVE_MS = 1_000;

class SocketSide implements Side {
  #savedAt = 0;

  constructor(
    private readonly webSocket: WebSocket,
    readonly party: Party,
  ) {}

  save(): void {
    if (this.party.heardAt - this.#savedAt < SAVE_MS) return;
    this.#savedAt = this.party.heardAt;
    this.webSocket.serializeAttachment(this.party);
  }

  send(data: string | ArrayBuffer): void {
    unlessBroken(() => this.webSocket.send(data));
  }

  /** The platform lists a socket until the other end agrees, which may be never. */
  close(): void {
    this.webSocket.serializeAttachment(null);
    unlessBroken(() => this.webSocket.close(1000));
  }
}

/** One session's relay. It stores which session it is, for its alarm, and deletes that at the end. */
export class SessionObject extends DurableObject<ObjectBindings> {
  readonly #sides = new WeakMap<WebSocket, SocketSide>();
  #stored = this.ctx.storage.kv.get<Stored>(KEY);
  #relay =
    this.#stored &&
    new Relay(
      this.#stored,
      this.ctx.getWebSockets().flatMap((one) => this.#sideOf(one) ?? []),
    );

  override async fetch(request: Request): Promise<Response> {
    const { node, ...session }: SessionJoin = JSON.parse(request.headers.get(SESSION_HEADER) ?? "");
    // Nothing else is let in meanwhile, such as the agent, or the cluster's word that the session has ended.
    const joined = await (node
      ? this.#joinAgent(node)
      : this.ctx.blockConcurrencyWhile(() => this.#joinClient(session)));
    if (!joined.ok) return Response.json(joined);
    const headers = node ? undefined : { "Sec-WebSocket-Protocol": SUBPROTOCOL };
    return new Response(null, { status: 101, webSocket: joined.value, headers });
  }

  /** The cluster ends the session, or takes one node out of it. */
  async notify(reason: string, node: string | undefined): Promise<void> {
    if (node === undefined) await this.#end(reason);
    else this.#relay?.dropNode(node, reason);
  }

  override webSocketMessage(webSocket: WebSocket, message: string | ArrayBuffer): Promise<void> | undefined {
    const side = this.#sideOf(webSocket);
    const reason = side && this.#relay?.receive(side, message, Date.now());
    side?.save();
    // Frees the bytes as soon as they are sent. The collector would let 64 MB of them pile up first.
    if (typeof message !== "string") message.transfer(0);
    return reason === undefined ? undefined : this.#end(reason);
  }

  override webSocketError(webSocket: WebSocket): Promise<void> {
    return this.webSocketClose(webSocket);
  }

  override async webSocketClose(webSocket: WebSocket): Promise<void> {
    const side = this.#sideOf(webSocket);
    const reason = side && this.#relay?.drop(side);
    if (reason !== undefined) await this.#end(reason);
  }

  override async alarm(): Promise<void> {
    const now = Date.now();
    // Set first, so that an end of which the cluster can't be told is tried again.
    if (this.#stored) await this.ctx.storage.setAlarm(now + PING_INTERVAL_MS);
    const reason = this.#relay?.check(now);
    if (this.#relay && reason === undefined) await this.ctx.storage.setAlarm(this.#relay.nextCheck(now));
    else await this.#end(reason ?? "");
  }

  async #joinClient({ cluster, id }: SessionJoin): Promise<Result<WebSocket>> {
    const admitted = await this.#cluster(cluster).admitSessionClient(id);
    if (!admitted.ok) return admitted;
    const { kind, idleMs, node } = admitted.value;
    const { theirs, side } = this.#accept(undefined);
    this.#stored = { cluster, id, kind, idleMs, node, openedAt: Date.now() };
    this.#relay = new Relay(this.#stored, [side]);
    this.ctx.storage.kv.put(KEY, this.#stored);
    await this.ctx.storage.setAlarm(Date.now() + Math.min(idleMs, PING_INTERVAL_MS));
    return { ok: true, value: theirs };
  }

  async #joinAgent(node: string): Promise<Result<WebSocket>> {
    if (!this.#relay) return { ok: false, code: "not_found", message: "the session has ended" };
    const { theirs, side } = this.#accept(node);
    const reason = this.#relay.addAgent(node, side);
    if (reason !== undefined) await this.#end(reason);
    return { ok: true, value: theirs };
  }

  #accept(node: string | undefined) {
    const { 0: theirs, 1: ours } = new WebSocketPair();
    this.ctx.acceptWebSocket(ours);
    const side = new SocketSide(ours, { node, heardAt: Date.now(), activeAt: Date.now() });
    this.#sides.set(ours, side);
    side.save();
    return { theirs, side };
  }

  #sideOf(webSocket: WebSocket): SocketSide | undefined {
    const party: Party | null = this.#sides.has(webSocket) ? null : webSocket.deserializeAttachment();
    if (party) this.#sides.set(webSocket, new SocketSide(webSocket, party));
    return this.#sides.get(webSocket);
  }

  /** The cluster hears first, so that a client which has been told finds the session gone from every view. */
  async #end(reason: string): Promise<void> {
    const [stored, tellSides] = [this.#stored, this.#relay?.end()];
    this.#relay = undefined;
    try {
      if (!stored || !(await this.#cluster(stored.cluster).closeSession(stored.id)).ok) return;
    } finally {
      tellSides?.(reason);
    }
    this.#stored = undefined;
    await this.ctx.storage.deleteAll();
  }

  #cluster(name: string) {
    return this.env.CLUSTER.getByName(name, placement(this.env));
  }
}
