import type { HostingVariables } from "../../schemas/primitives/hosting.ts";
import type { SealedAnswer } from "../cluster/dispatcher/sync-answer.ts";
import type { Result } from "../common/request-error.ts";
import { type Secrets, secretsOf } from "../keys/keyring.ts";
import type { BucketBinding } from "./bucket.ts";
import type { BaseClusterObject } from "./cluster-object.ts";
import type { DirectoryObject } from "./directory-object.ts";
import { placement } from "./hosting.ts";
import type { SessionObject } from "./session-object.ts";
import { DOORBELL_HEADER, type DoorbellRequest, SESSION_HEADER, type SessionJoin } from "./sockets.ts";
import { type SyncJson, type SyncJsonOptions, syncJson } from "./sync-json.ts";

export type { Caller, Grant } from "../cluster/access/admit.ts";
export type { Input, Operation, Output } from "../cluster/operations/index.ts";
export { RequestError, type Result } from "../common/request-error.ts";
export { Bucket } from "./bucket.ts";
export { type DiskBinding, drawOnReserve, isDiskFull } from "./disk.ts";
export { isHosted, whyUnreachable } from "./hosting.ts";

export interface ObjectBindings extends HostingVariables, BucketBinding {
  CLUSTER: DurableObjectNamespace<BaseClusterObject>;
  DIRECTORY: DurableObjectNamespace<DirectoryObject>;
  SESSION: DurableObjectNamespace<SessionObject>;
  /** Set while a route runs inside this object. */
  inObject?: { cluster: string; object: BaseClusterObject };
}

export function clusterObject(bindings: ObjectBindings, name: string): DurableObjectStub<BaseClusterObject> {
  // A stub has the object's methods, and its callers await them all.
  if (bindings.inObject?.cluster === name)
    return bindings.inObject.object as unknown as DurableObjectStub<BaseClusterObject>;
  return bindings.CLUSTER.getByName(name, placement(bindings));
}

/** For some minutes after a deploy, an object may run code that lacks a new method. Nothing has happened then. */
export const lacksMethod = (error: unknown) =>
  error instanceof Error && error.message.includes("RPC receiver does not implement");

/** Passes a sync to its cluster, and returns the body of the answer. */
export async function sync(
  bindings: ObjectBindings & Secrets,
  fields: SyncJsonOptions["fields"],
  ...input: Parameters<BaseClusterObject["sync"]>
): Promise<Result<SyncJson>> {
  const object = () => clusterObject(bindings, input[0].cluster);
  const options = { secrets: secretsOf(bindings), fields };
  try {
    return await object().syncAsJson(options, ...input);
  } catch (error) {
    if (!lacksMethod(error)) throw error;
    const result: Result<SealedAnswer> = await object().sync(...input);
    return result.ok ? { ok: true, value: await syncJson(result.value, options) } : result;
  }
}

/** A WebSocket can't be passed by RPC, so what the object must know goes in a header. */
async function openSocket(object: Pick<Fetcher, "fetch">, header: string, value: object): Promise<Result<Response>> {
  const headers = { upgrade: "websocket", [header]: JSON.stringify(value) };
  const response = await object.fetch("http://object/", { headers });
  return response.webSocket ? { ok: true, value: response } : response.json();
}

export const openDoorbell = (bindings: ObjectBindings, request: DoorbellRequest) =>
  openSocket(clusterObject(bindings, request.grant.cluster), DOORBELL_HEADER, request);

export const joinSession = (bindings: ObjectBindings, join: SessionJoin) =>
  openSocket(bindings.SESSION.getByName(join.id, placement(bindings)), SESSION_HEADER, join);

export const directoryObject = (bindings: ObjectBindings) =>
  bindings.DIRECTORY.getByName("directory", placement(bindings));
