import type { Template } from "../../../schemas/protocol/template.ts";
import { ValueKind } from "../../../schemas/spec/parts.ts";
import type { ServiceSpec } from "../../../schemas/spec/service-spec.ts";
import { Groups } from "../primitives/groups.ts";
import { assignedTasks, type ServiceRecord, type ValueRecord, valueKey } from "../state/records.ts";
import type { State } from "../state/state.ts";

const KINDS = ValueKind.options;

/** A value as the Worker hands it over. No key, and so no plain text, ever reaches the cluster. */
export interface SealedValue {
  kind: ValueRecord["kind"];
  name: string;
  sealed: string;
  /** Keyed hashes of the content, one for each key, the current key's first. */
  fingerprints: string[];
}

export const valueIdsOf = ({ secrets = [], configs = [] }: Template) => [...secrets, ...configs].map(({ id }) => id);

export const usesValue = (spec: ServiceSpec, { kind, name }: Pick<ValueRecord, "kind" | "name">) =>
  kind !== "registry" && (spec[`${kind}s`]?.some(({ source }) => source === name) ?? false);

export const valuesOf = (spec: ServiceSpec) =>
  KINDS.flatMap((kind) =>
    (spec[`${kind}s`] ?? []).map(({ source }, index) => ({ kind, name: source, field: `${kind}s[${index}].source` })),
  );

export function isNew(state: State, value: SealedValue): boolean {
  const old = state.values.get(valueKey(value));
  return !old || !value.fingerprints.includes(old.fingerprint);
}

/** By `valueKey`, the services that name the value, or still have a task that does. */
export function usersOfValues(state: State): Groups<string> {
  const users = new Groups<string>();
  for (const { spec, specHash } of state.services.values()) {
    const tasks = [...state.slotsOf(spec.name)].flatMap((slot) => (slot.completion ? [] : assignedTasks(slot)));
    for (const hash of new Set([specHash, ...tasks.map((task) => task.specHash)])) {
      for (const { key } of valuesIn(state.templateOf({ specHash: hash }))) users.add(key, spec.name);
    }
  }
  return users;
}

const valuesIn = (template: Template) =>
  KINDS.flatMap((kind) => (template[`${kind}s`] ?? []).map(({ id, name }) => ({ id, key: valueKey({ kind, name }) })));

/** The values of which the service has an earlier version than the latest, as it does after a rollback. */
export const staleValuesOf = (state: State, service: ServiceRecord): string[] => [
  ...new Set(
    valuesIn(state.templateOf(service)).flatMap(({ id, key }) => (state.values.get(key)?.id === id ? [] : key)),
  ),
];

export function saveValue(
  state: State,
  { kind, name, sealed, fingerprints }: SealedValue,
  now: number,
  stack?: string,
): void {
  const key = valueKey({ kind, name });
  const old = state.values.get(key);
  const id = state.drawId();
  const version = (old?.version ?? 0) + 1;
  state.putPlain("blobs", id, { id, label: key, sealed });
  const record = { kind, name, id, version, fingerprint: fingerprints[0] ?? "", stack: stack ?? old?.stack };
  state.putPlain("values", key, { ...record, createdAt: old?.createdAt ?? now, updatedAt: now });
  if (kind === "registry") state.touchNodes(state.nodes.keys());
  state.journal.log({ type: `${kind}.saved`, message: `${kind} ${name} was saved as version ${version}` });
}

/** Every version goes, even those that old revisions name: a leaked secret must be removable. */
export function removeValue(state: State, { kind, name }: ValueRecord): void {
  const key = valueKey({ kind, name });
  state.putPlain("values", key, undefined);
  for (const { id, label } of [...state.blobs.values()]) if (label === key) state.putPlain("blobs", id, undefined);
  if (kind === "registry") state.touchNodes(state.nodes.keys());
  state.journal.log({ type: `${kind}.removed`, message: `${kind} ${name} was removed` });
}

/** Deletes the earlier versions that no task or revision needs. */
export function sweepVersions(state: State): void {
  if (state.blobs.size === state.values.size) return;
  const needed = new Set(Array.from(state.values.values(), ({ id }) => id));
  for (const { template } of state.templates.values()) for (const id of valueIdsOf(template)) needed.add(id);
  for (const id of [...state.blobs.keys()]) if (!needed.has(id)) state.putPlain("blobs", id, undefined);
}
