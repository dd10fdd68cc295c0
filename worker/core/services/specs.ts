import { PLACEMENT_RULES, rolledBack, used } from "../../../schemas/spec/fields.ts";
import { isGlobal, isJob } from "../../../schemas/spec/modes.ts";
import type { ServiceSpec } from "../../../schemas/spec/service-spec.ts";
import { same } from "../primitives/hash.ts";

export const withDefaults = (spec: ServiceSpec): ServiceSpec =>
  isGlobal(spec) ? spec : { ...spec, replicas: spec.replicas ?? 1 };

const sizes = new WeakMap<ServiceSpec, number>();

export function sizeOf(spec: ServiceSpec): number {
  const size = sizes.get(spec) ?? JSON.stringify(spec).length;
  sizes.set(spec, size);
  return size;
}

export const runsOnce = (spec: ServiceSpec) => isJob(spec) && !spec.schedule;

export const sameRules = (a: ServiceSpec, b: ServiceSpec) =>
  PLACEMENT_RULES.every((field) => same(used(a[field]), used(b[field])));

/** They differ at most in what makes no revision, such as the count. */
export const sameButForPolicy = (a: ServiceSpec, b: ServiceSpec | undefined) =>
  b !== undefined && (a === b || same(rolledBack(a, b), a));
