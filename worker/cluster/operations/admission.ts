import { LIMITS } from "../../../schemas/primitives/limits.ts";
import type { ServiceSpec } from "../../../schemas/spec/service-spec.ts";
import { RequestError } from "../../common/request-error.ts";
import { same } from "../../core/primitives/hash.ts";
import { scheduleProblem } from "../../core/services/cron.ts";
import { sizeOf } from "../../core/services/revisions.ts";
import { type SealedValue, valuesOf } from "../../core/services/values.ts";
import { valueKey } from "../../core/state/records.ts";
import type { State } from "../../core/state/state.ts";
import { type Context, checkLimit } from "./context.ts";

interface Change {
  specs: readonly ServiceSpec[];
  /** Saved in the same transaction. */
  values?: readonly SealedValue[];
  /** Services that are removed in the same transaction. */
  removed?: readonly string[];
}

/** Refuses a change whole, before any of it is made, if it doesn't fit the cluster as it is. */
export function admitChange({ state, now }: Context, { specs, values = [], removed = [] }: Change): void {
  const after = new Map(Array.from(state.services, ([name, { spec }]) => [name, spec]));
  for (const name of removed) after.delete(name);
  for (const spec of specs) after.set(spec.name, spec);
  const incoming = new Set(values.map(valueKey));

  for (const spec of specs) {
    const problem = problemWith(state, spec, after, incoming, now);
    if (problem)
      throw new RequestError("invalid_request", specs.length > 1 ? `service ${spec.name}: ${problem}` : problem);
  }
  const total = (amount: (spec: ServiceSpec) => number) =>
    [...after.values()].reduce((sum, spec) => sum + amount(spec), 0);
  checkLimit(after.size, LIMITS.services, "services in a cluster");
  checkLimit(
    total(({ replicas = 1 }) => replicas),
    LIMITS.replicas,
    "replicas in a cluster",
  );
  checkLimit(total(sizeOf), LIMITS.allSpecBytes, "characters in all of a cluster's specs");
  if (
    specs.some(({ mounts }) =>
      mounts?.some((mount) => mount.type === "volume" && !state.volumes.has(mount.source ?? "")),
    )
  ) {
    checkLimit(state.volumes.size + 1, LIMITS.volumes, "volumes with a home in a cluster");
  }
  if (values.length === 0) return;
  checkLimit(
    new Set([...state.values.keys(), ...incoming]).size,
    LIMITS.values,
    "secrets, configs and logins in a cluster",
  );
  const stored = [...state.blobs.values(), ...values].reduce((sum, { sealed }) => sum + sealed.length, 0);
  checkLimit(
    stored,
    LIMITS.allValueBytes,
    "bytes of encrypted secrets and configs in a cluster, with their earlier versions",
  );
}

function problemWith(
  state: State,
  spec: ServiceSpec,
  after: Map<string, ServiceSpec>,
  incoming: Set<string>,
  now: number,
) {
  const old = state.services.get(spec.name)?.spec;
  if (old && old.mode !== spec.mode)
    return `mode: can't change from ${old.mode}; remove the service and create it again`;
  for (const { kind, name, field } of valuesOf(spec)) {
    const key = valueKey({ kind, name });
    if (!state.values.has(key) && !incoming.has(key))
      return `${field}: there is no ${key}; \`muster ${kind} create\` makes it`;
  }
  if (!same(old?.dependsOn, spec.dependsOn)) {
    const missing = spec.dependsOn?.findIndex(({ service }) => !after.has(service)) ?? -1;
    if (missing >= 0) return `dependsOn[${missing}].service: there is no service ${spec.dependsOn?.[missing]?.service}`;
    if (dependsOnItself(spec.name, after)) return "dependsOn: it would wait for itself, directly or through others";
  }
  return spec.schedule && !same(old?.schedule, spec.schedule) ? scheduleProblem(spec.schedule, now) : undefined;
}

function dependsOnItself(name: string, specs: Map<string, ServiceSpec>): boolean {
  const dependenciesOf = (one: string) => specs.get(one)?.dependsOn?.map(({ service }) => service) ?? [];
  const reached = new Set(dependenciesOf(name));
  for (const one of reached) for (const next of dependenciesOf(one)) reached.add(next);
  return reached.has(name);
}
