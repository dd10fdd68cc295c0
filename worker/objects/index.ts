import type { HostingVariables } from "../../schemas/primitives/hosting.ts";
import type { Result } from "../common/request-error.ts";
import type { ClusterObject } from "./cluster-object.ts";
import type { DirectoryObject } from "./directory-object.ts";
import { placement } from "./hosting.ts";
import { DOORBELL_HEADER, type DoorbellRequest } from "./sockets.ts";

export type { Caller, Grant } from "../cluster/access/admit.ts";
export type { SealedAnswer } from "../cluster/dispatcher/sync-answer.ts";
export type { Input, Operation, Output } from "../cluster/operations/index.ts";
export { RequestError, type Result } from "../common/request-error.ts";
export { type DiskBinding, drawOnReserve, isDiskFull } from "./disk.ts";
export { isHosted, whyUnreachable } from "./hosting.ts";

export interface ObjectBindings extends HostingVariables {
  CLUSTER: DurableObjectNamespace<ClusterObject>;
  DIRECTORY: DurableObjectNamespace<DirectoryObject>;
}

export const clusterObject = (bindings: ObjectBindings, name: string) =>
  bindings.CLUSTER.getByName(name, placement(bindings));

export async function openDoorbell(bindings: ObjectBindings, request: DoorbellRequest): Promise<Result<Response>> {
  const headers = { upgrade: "websocket", [DOORBELL_HEADER]: JSON.stringify(request) };
  const response = await clusterObject(bindings, request.grant.cluster).fetch("http://cluster/", { headers });
  return response.webSocket ? { ok: true, value: response } : response.json();
}

export const directoryObject = (bindings: ObjectBindings) =>
  bindings.DIRECTORY.getByName("directory", placement(bindings));
