import { isDeepStrictEqual } from "node:util";
import type { ServiceSpec } from "../../../schemas/spec/service-spec.ts";
import type { State } from "../../../worker/core/state/state.ts";
import type { World } from "../world/world.ts";
import { ensure } from "./violation.ts";

export const plain = (value: unknown): unknown => JSON.parse(JSON.stringify(value ?? null));

const equal = (a: unknown, b: unknown) => a === b || isDeepStrictEqual(plain(a), plain(b));

/** What a spec runs and where, apart from how it is run. */
function split({
  replicas,
  labels,
  stack,
  dependsOn,
  update,
  rollback,
  schedule,
  maxConcurrent,
  spread,
  ...revised
}: ServiceSpec) {
  return { revised, policy: { replicas, labels, stack, dependsOn, update, rollback, schedule, maxConcurrent, spread } };
}

/** Muster may undo an update by itself. It then runs something that was asked for earlier, and changes nothing else. */
function isAutomaticRollback({ requested }: World, state: State, told: ServiceSpec, kept: ServiceSpec): boolean {
  const [undone, latest] = state.revisionsOf(told.name).slice(-2);
  return (
    latest?.cause.includes("because") === true &&
    undone?.spec.image === told.image &&
    equal(split(told).policy, split(kept).policy) &&
    requested.some(({ spec }) => equal(split(spec).revised, split(kept).revised))
  );
}

/** So may a stack's release be undone. Each of its services is then as the release that it returns to had it. */
function isAutomaticStackRollback(state: State, told: ServiceSpec | undefined, kept: ServiceSpec | undefined): boolean {
  const { name, stack } = (told ?? kept) as ServiceSpec;
  const [undone, undoing] = state.releasesOf(stack).slice(-2);
  if (!undone?.rollbackOnFailure || undoing?.undoes !== undone.number) return false;
  const target = state.releasesOf(stack).find(({ number }) => number === undoing.restores);
  const earlier = state.snapshots.get(target?.services.find((one) => one.name === name)?.snapshot ?? "")?.spec;
  return equal(kept && { ...kept, replicas: 0 }, earlier && { ...earlier, replicas: 0 });
}

export function writesAreKept(world: World, state: State): void {
  const { specs } = world.acknowledged;
  for (const name of new Set([...specs.keys(), ...state.services.keys()])) {
    const [told, kept] = [specs.get(name), state.services.get(name)?.spec];
    ensure(
      equal(told, kept) ||
        isAutomaticStackRollback(state, told, kept) ||
        (told && kept && isAutomaticRollback(world, state, told, kept)),
      "writes are kept",
      () => `${name} was acknowledged as ${JSON.stringify(told)}, and is ${JSON.stringify(kept)}`,
    );
    if (kept) specs.set(name, kept);
    else specs.delete(name);
  }
}
