import type { ServiceSpec } from "../../schemas/spec.ts";
import { canonical, hash, same } from "./hash.ts";
import type { ServiceRecord } from "./records.ts";
import type { State } from "./state.ts";
import { templateFor } from "./template.ts";

const rulesOf = (spec: ServiceSpec) => [spec.constraints ?? [], spec.maxReplicasPerNode];

/** Creates or changes a service. It gets a new revision only if its tasks must be replaced. */
export function saveService(state: State, given: ServiceSpec, now: number, { restart = false } = {}): ServiceRecord {
  const old = state.services.get(given.name);
  const spec = given.mode === "replicated" ? { ...given, replicas: given.replicas ?? 1 } : given;
  if (old && !restart && same(old.spec, spec)) return old;

  const id = old?.id ?? state.drawId();
  const version = (old?.version ?? 0) + 1;
  const restarts = (old?.restarts ?? 0) + Number(restart);
  const template = templateFor(spec);
  // The stored hash stands while the meaning does, even if a later Muster would hash it differently.
  const kept = old && !restart && same(templateFor(old.spec), template) ? old : undefined;
  const specHash = kept?.specHash ?? hash(canonical([id, restarts, template]));
  const revision = kept?.revision ?? (old?.revision ?? 0) + 1;
  if (!kept) state.putTemplate({ specHash, serviceId: id, revision, template });

  const rulesVersion = old && same(rulesOf(old.spec), rulesOf(spec)) ? old.rulesVersion : version;
  const createdAt = old?.createdAt ?? now;
  const service = { id, spec, specHash, revision, version, restarts, rulesVersion, createdAt, updatedAt: now };
  state.putService(spec.name, service);
  state.journal.log({
    type: old ? "service.updated" : "service.created",
    service: spec.name,
    message: `service ${spec.name} ${describeChange(old, service)}`,
  });
  return service;
}

function describeChange(old: ServiceRecord | undefined, service: ServiceRecord): string {
  if (!old) return "was created";
  if (service.restarts !== old.restarts) return `is restarting as revision ${service.revision}`;
  if (service.revision !== old.revision) return `was updated to revision ${service.revision}`;
  const [from, to] = [old.spec.replicas, service.spec.replicas];
  return from === to ? "was updated, with no new revision" : `was scaled from ${from} to ${to}`;
}
