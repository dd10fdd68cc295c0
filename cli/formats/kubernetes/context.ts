// What the parts of the Kubernetes reader share.
import type { ValueKind } from "../../../schemas/spec/parts.ts";
import type { Draft } from "../reader/draft.ts";
import type { Field, KeyHandler, KeyHandlers } from "../reader/field.ts";
import type { StackDraft } from "../reader/stack-draft.ts";

export interface Manifests {
  stack: StackDraft;
  /** The keys of each ConfigMap and Secret in the files, by its name. */
  values: Record<ValueKind, Map<string, Map<string, Buffer>>>;
}

export interface Pod extends Manifests {
  draft: Draft;
  workload: Field;
  /** The pod's own labels and annotations are here. */
  metadata: Field | undefined;
  spec: Field;
  container: Field;
}

export interface Mount {
  field: Field;
  target: string;
  subPath: string;
  readOnly: true | undefined;
}

export const section =
  (handlers: KeyHandlers): KeyHandler =>
  (field) =>
    field.read(handlers);

export const itemsOf = (parent: Field | undefined, name: string): Field[] => parent?.get(name)?.items() ?? [];

export const kindOf = (object: Field) => String(object.get("kind")?.data);

export const nameOf = (object: Field) => object.need("metadata").need("name").text();

export const namespaceOf = (object: Field) => object.get("metadata")?.get("namespace")?.text() ?? "default";

export const seconds = (field: Field) => `${field.integer()}s`;
