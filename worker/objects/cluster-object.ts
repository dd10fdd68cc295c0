import { DurableObject } from "cloudflare:workers";
import type { Changes, ClusterCreate } from "../../schemas/api/cluster.ts";
import { DOORBELL } from "../../schemas/protocol/doorbell.ts";
import type { LogBatch, LogPage } from "../../schemas/protocol/logs.ts";
import type { PullResult, SyncRequest } from "../../schemas/protocol/sync.ts";
import type { Caller, Grant } from "../cluster/access/admit.ts";
import type { Destination } from "../cluster/backup/imports.ts";
import { Cluster } from "../cluster/cluster.ts";
import type { KeyIds, SealedAnswer } from "../cluster/dispatcher/sync-answer.ts";
import { type Input, type Operation, type Output, operations } from "../cluster/operations/index.ts";
import { StoredCluster } from "../cluster/stored-cluster.ts";
import type { Result } from "../common/request-error.ts";
import type { Secrets } from "../keys/keyring.ts";
import type { DiskBinding } from "./disk.ts";
import { type Answer, DiskGate, untilNextLook } from "./disk-gate.ts";
import type { ObjectBindings } from "./index.ts";
import { platformOf } from "./platform.ts";
import { acceptSocket, DOORBELL_HEADER, type DoorbellRequest, socketOf } from "./sockets.ts";
import { type SyncJson, type SyncJsonOptions, syncJson } from "./sync-json.ts";

/** A request whose token the Worker has checked. */
export interface Relayed {
  cluster: string;
  /** The Worker's: after a change of key, the object may have the earlier ones for some minutes. */
  secrets: Secrets;
  request: { url: string; method: string; headers: [string, string][]; body: ArrayBuffer | null };
}

type Bindings = ObjectBindings & Secrets & DiskBinding;

/** A cluster's Durable Object. The platform holds each answer back until its writes are durable. */
export abstract class BaseClusterObject extends DurableObject<Bindings> {
  readonly #platform = platformOf(this.ctx, this.env);
  readonly #cluster = new Cluster(this.#platform);
  readonly #stored = new StoredCluster(this.#platform);
  readonly #gate = new DiskGate(this.env, this.#cluster, this.#stored);

  constructor(context: DurableObjectState, env: Bindings) {
    super(context, env);
    context.setWebSocketAutoResponse(new WebSocketRequestResponsePair(DOORBELL.ping, DOORBELL.pong));
    if (env.DISK) void context.blockConcurrencyWhile(() => this.#gate.start());
  }

  /** Runs a route here, where it has more CPU time than in the Worker. */
  abstract serve(relayed: Relayed): Promise<Response>;

  call<O extends Operation>(caller: Caller, operation: O, input: Input<O>): Answer<Output<O>> {
    // For some minutes after a deploy, a new Worker may be calling an object that runs the old code.
    if (!Object.hasOwn(operations, operation)) {
      return { ok: false, code: "unavailable", message: "the control plane is being upgraded: try again shortly" };
    }
    return this.#pass(
      (cluster) => cluster.call(caller, operation, input),
      (stored) => stored.call(caller, operation, input),
    );
  }

  create(request: ClusterCreate) {
    return this.#pass((cluster) => cluster.create(request));
  }

  remove(caller: Caller, force: boolean) {
    return this.#pass((cluster) => cluster.remove(caller, force));
  }

  sync(grant: Grant, keys: KeyIds, request: SyncRequest, isBacklogged = false): Answer<SealedAnswer> {
    return this.#pass(
      ({ dispatcher }) => new Promise((reply) => dispatcher.sync({ grant, keys, request, isBacklogged }, reply)),
    );
  }

  async syncAsJson(
    options: SyncJsonOptions,
    ...input: Parameters<BaseClusterObject["sync"]>
  ): Promise<Result<SyncJson>> {
    const result = await this.sync(...input);
    return result.ok ? { ok: true, value: await syncJson(result.value, options) } : result;
  }

  leave(grant: Grant, stopped: boolean) {
    return this.#pass((cluster) => cluster.leave(grant, stopped));
  }

  watch(caller: Caller, cursor: string | undefined, waitMs: number): Answer<Changes> {
    return this.#pass(
      (cluster) => new Promise((reply) => cluster.watch(caller, cursor, waitMs, reply)),
      async (stored) => {
        const changes = stored.changes(caller);
        if (changes.ok && changes.value.cursor === cursor) await untilNextLook(waitMs);
        return changes;
      },
    );
  }

  readLogs(caller: Caller, id: string, cursor: number): Answer<LogPage> {
    return this.#pass((cluster) => new Promise((reply) => cluster.readLogs(caller, id, cursor, reply)));
  }

  receiveLogs(grant: Grant, id: string, batch: LogBatch) {
    return this.#pass((cluster) => cluster.receiveLogs(grant, id, batch));
  }

  receivePull(grant: Grant, id: string, result: PullResult) {
    return this.#pass((cluster) => cluster.receivePull(grant, id, result));
  }

  admitSessionClient(id: string) {
    return this.#pass(({ sessions }) => sessions.admitClient(id));
  }

  admitSessionAgent(grant: Grant, id: string) {
    return this.#pass(({ sessions }) => sessions.admitAgent(grant, id));
  }

  receiveSessionFailure(grant: Grant, id: string, reason: string) {
    return this.#pass(({ sessions }) => sessions.receiveFailure(grant, id, reason));
  }

  closeSession(id: string) {
    return this.#pass(({ sessions }) => sessions.close(id));
  }

  /** @param inMemory The disk may have some room, but hadn't enough for this. */
  beginExport(caller: Caller, keyIds: string[], inMemory = false) {
    const hold = (stored: StoredCluster) => stored.beginExport(caller, keyIds);
    return inMemory ? this.#gate.bypass(hold) : this.#pass(({ backups }) => backups.beginExport(caller, keyIds), hold);
  }

  readExport(caller: Caller, id: string, part: number) {
    const read = (from: Pick<StoredCluster, "readExport">) => from.readExport(caller, id, part);
    return this.#stored.holdsExport(id) ? this.#gate.bypass(read) : this.#pass(({ backups }) => read(backups), read);
  }

  endExport(caller: Caller, id: string) {
    const end = (from: Pick<StoredCluster, "endExport">) => from.endExport(caller, id);
    return this.#stored.holdsExport(id) ? this.#gate.bypass(end) : this.#pass(({ backups }) => end(backups), end);
  }

  beginImport() {
    return this.#pass(({ backups }) => backups.beginImport());
  }

  writeImport(destination: Destination, id: string, part: number, text: string) {
    return this.#pass(({ backups }) => backups.writeImport(destination, id, part, text));
  }

  commitImport(destination: Destination, id: string, grace: string | undefined) {
    return this.#pass(({ backups }) => backups.commitImport(destination, id, grace));
  }

  endImport(id: string) {
    return this.#pass(({ backups }) => backups.endImport(id));
  }

  /** Opens a doorbell, since a WebSocket can't be passed by RPC. `openDoorbell` makes the request. */
  override async fetch(request: Request): Promise<Response> {
    const { grant, id }: DoorbellRequest = JSON.parse(request.headers.get(DOORBELL_HEADER) ?? "");
    const admitted = await this.#pass(({ dispatcher }) => dispatcher.admitDoorbell(grant));
    if (!admitted.ok) return Response.json(admitted);
    return new Response(null, { status: 101, webSocket: acceptSocket(this.ctx, grant.subject, id) });
  }

  /** Pings never get here. An unknown word closes the socket, so that it can't wake us a second time. */
  override webSocketMessage(webSocket: WebSocket, message: string | ArrayBuffer): void {
    const socket = socketOf(this.ctx, webSocket);
    if (!socket || (message !== DOORBELL.trouble && message !== DOORBELL.waiting)) this.webSocketClose(webSocket);
    else if (!this.#gate.isShut) this.#cluster.dispatcher.hear(socket, message);
  }

  override webSocketError(webSocket: WebSocket): void {
    this.webSocketClose(webSocket);
  }

  override webSocketClose(webSocket: WebSocket): void {
    const socket = socketOf(this.ctx, webSocket);
    if (this.#gate.isShut) socket?.close();
    else if (socket) this.#cluster.dispatcher.doorbellClosed(socket);
  }

  /** On a full disk it waits, since the end of an alarm is a write too. */
  override async alarm(): Promise<void> {
    if (this.#gate.isShut) await this.#gate.opened();
    this.#cluster.alarm();
  }

  #pass<T>(withRoom: (cluster: Cluster) => Answer<T>, whileFull?: (stored: StoredCluster) => Answer<T>): Answer<T> {
    return this.#gate.pass((cluster) => {
      const answer = withRoom(cluster);
      cluster.countRequest();
      return answer;
    }, whileFull);
  }
}
