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
import type { Result } from "../common/request-error.ts";
import type { Secrets } from "../keys/keyring.ts";
import { platformOf } from "./platform.ts";
import { acceptSocket, DOORBELL_HEADER, type DoorbellRequest, socketOf } from "./sockets.ts";

/** A cluster's Durable Object. The platform holds each answer back until its writes are durable. */
export class ClusterObject extends DurableObject<Secrets> {
  readonly #cluster = new Cluster(platformOf(this.ctx, this.env));

  constructor(context: DurableObjectState, secrets: Secrets) {
    super(context, secrets);
    context.setWebSocketAutoResponse(new WebSocketRequestResponsePair(DOORBELL.ping, DOORBELL.pong));
  }

  call<O extends Operation>(caller: Caller, operation: O, input: Input<O>): Result<Output<O>> {
    // For some minutes after a deploy, a new Worker may be calling an object that runs the old code.
    if (!Object.hasOwn(operations, operation)) {
      return { ok: false, code: "unavailable", message: "the control plane is being upgraded: try again shortly" };
    }
    return this.#cluster.call(caller, operation, input);
  }

  create(request: ClusterCreate) {
    return this.#cluster.create(request);
  }

  remove(caller: Caller, force: boolean) {
    return this.#cluster.remove(caller, force);
  }

  sync(grant: Grant, keys: KeyIds, request: SyncRequest): Promise<Result<SealedAnswer>> {
    return new Promise((reply) => this.#cluster.dispatcher.sync(grant, keys, request, reply));
  }

  leave(grant: Grant, stopped: boolean) {
    return this.#cluster.leave(grant, stopped);
  }

  watch(caller: Caller, cursor: string | undefined, waitMs: number): Promise<Result<Changes>> {
    return new Promise((reply) => this.#cluster.watch(caller, cursor, waitMs, reply));
  }

  readLogs(caller: Caller, id: string, cursor: number): Promise<Result<LogPage>> {
    return new Promise((reply) => this.#cluster.readLogs(caller, id, cursor, reply));
  }

  receiveLogs(grant: Grant, id: string, batch: LogBatch) {
    return this.#cluster.receiveLogs(grant, id, batch);
  }

  receivePull(grant: Grant, id: string, result: PullResult) {
    return this.#cluster.receivePull(grant, id, result);
  }

  beginExport(caller: Caller, keyIds: string[]) {
    return this.#cluster.backups.beginExport(caller, keyIds);
  }

  readExport(caller: Caller, id: string, part: number) {
    return this.#cluster.backups.readExport(caller, id, part);
  }

  endExport(caller: Caller, id: string) {
    return this.#cluster.backups.endExport(caller, id);
  }

  beginImport() {
    return this.#cluster.backups.beginImport();
  }

  writeImport(destination: Destination, id: string, part: number, text: string) {
    return this.#cluster.backups.writeImport(destination, id, part, text);
  }

  commitImport(destination: Destination, id: string, grace: string | undefined) {
    return this.#cluster.backups.commitImport(destination, id, grace);
  }

  endImport(id: string) {
    return this.#cluster.backups.endImport(id);
  }

  /** Opens a doorbell, since a WebSocket can't be passed by RPC. `openDoorbell` makes the request. */
  override fetch(request: Request): Response {
    const { grant, id }: DoorbellRequest = JSON.parse(request.headers.get(DOORBELL_HEADER) ?? "");
    const admitted = this.#cluster.dispatcher.admitDoorbell(grant);
    if (!admitted.ok) return Response.json(admitted);
    return new Response(null, { status: 101, webSocket: acceptSocket(this.ctx, grant.subject, id) });
  }

  /** Pings never get here. An unknown word closes the socket, so that it can't wake us a second time. */
  override webSocketMessage(webSocket: WebSocket, message: string | ArrayBuffer): void {
    const socket = socketOf(this.ctx, webSocket);
    if (socket && message === DOORBELL.trouble) this.#cluster.dispatcher.requestSyncFromAll(socket);
    else this.webSocketClose(webSocket);
  }

  override webSocketError(webSocket: WebSocket): void {
    this.webSocketClose(webSocket);
  }

  override webSocketClose(webSocket: WebSocket): void {
    const socket = socketOf(this.ctx, webSocket);
    if (socket) this.#cluster.dispatcher.doorbellClosed(socket);
  }

  override alarm(): void {
    this.#cluster.alarm();
  }
}
