import type { ClusterObject } from "./cluster-object.ts";
import type { DirectoryObject } from "./directory-object.ts";

export type { Caller, Grant } from "../cluster/access.ts";
export type { Input, Operation, Output } from "../cluster/operations/index.ts";
export type { SealedAnswer } from "../cluster/respond.ts";
export { Refusal, type Result } from "../refusal.ts";

export interface ObjectBindings {
  CLUSTER: DurableObjectNamespace<ClusterObject>;
  DIRECTORY: DurableObjectNamespace<DirectoryObject>;
}

export const clusterObject = (bindings: ObjectBindings, name: string) => bindings.CLUSTER.getByName(name);

export const directoryObject = (bindings: ObjectBindings) => bindings.DIRECTORY.getByName("directory");
