import { isDeepStrictEqual } from "node:util";
import type { ServiceSpec } from "../../../schemas/spec/service-spec.ts";
import type { State } from "../../../worker/core/state/state.ts";
import type { World } from "../world/world.ts";
import { ensure } from "./violation.ts";

export const plain = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));

export const equal = (a: unknown, b: unknown) => a === b || isDeepStrictEqual(plain(a), plain(b));

/** What a spec runs and where, apart from how it is run. */
export function split({
  replicas,
  labels,
  stack,
  dependsOn,
  update,
  rollback,
  schedule,
  maxConcurrent,
  spread,
  domains,
  ...revised
}: ServiceSpec) {
  return {
    revised,
    policy: { replicas, labels, stack, dependsOn, update, rollback, schedule, maxConcurrent, spread, domains },
  };
}

/** It runs something that was asked for earlier, and nothing else has changed. */
export const isEarlierRevision = ({ requested }: World, told: ServiceSpec, kept: ServiceSpec) =>
  equal(split(told).policy, split(kept).policy) &&
  requested.some(({ spec }) => equal(split(spec).revised, split(kept).revised));

/** Muster may undo a service's update by itself. The ledger follows the rollbacks of stacks. */
function isAutomaticRollback(world: World, state: State, told: ServiceSpec, kept: ServiceSpec): boolean {
  const [undone, latest] = state.revisionsOf(told.name).slice(-2);
  return (
    latest?.cause.includes("because") === true &&
    undone?.spec.image === told.image &&
    isEarlierRevision(world, told, kept)
  );
}

export function writesAreKept(world: World, state: State): void {
  const { specs } = world.acknowledged;
  for (const name of new Set([...specs.keys(), ...state.services.keys()])) {
    const [told, kept] = [specs.get(name), state.services.get(name)?.spec];
    ensure(
      equal(told, kept) || (told && kept && isAutomaticRollback(world, state, told, kept)),
      "writes are kept",
      () => `${name} was acknowledged as ${JSON.stringify(told)}, and is ${JSON.stringify(kept)}`,
    );
    if (kept) specs.set(name, kept);
    else specs.delete(name);
  }
}
