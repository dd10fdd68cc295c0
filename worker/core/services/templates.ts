import type { Template } from "../../../schemas/protocol/template.ts";
import { canonical, hash, same } from "../primitives/hash.ts";
import type { ServiceRecord } from "../state/service-records.ts";
import { assignedTasks } from "../state/slot-records.ts";
import type { State } from "../state/state.ts";

/** The service's own hash, and then those that its tasks have. */
export function hashesInUse(state: State, { spec, specHash, keeps }: ServiceRecord): string[] {
  const tasks = [...state.slotsOf(spec.name)].flatMap(assignedTasks);
  return [...new Set([specHash, ...tasks.map((task) => task.specHash), keeps?.specHash ?? specHash])];
}

export const digestOf = (state: State, { specHash }: { specHash: string }) => state.templates.get(specHash)?.digest;

/** The revision that a task with this hash is said to be at. */
export const revisionOfHash = (state: State, service: ServiceRecord | undefined, specHash: string) =>
  specHash === service?.specHash ? service.revision : (state.templates.get(specHash)?.revision ?? 0);

/** A service that is about to be stored, but for its hash. */
export type Draft = Pick<ServiceRecord, "id" | "spec">;

/**
 * The hash under which the service is to run this template. Going back to what some tasks still run leaves those as
 * they are, so the first of `reusable` that stands for it is taken. Otherwise it is stored under a new one.
 */
export function hashOfTemplate(
  state: State,
  { id, spec }: Draft,
  { template, digest }: { template: Template; digest: string | undefined },
  reusable: readonly string[],
): string {
  const known = reusable.find((specHash) => {
    const record = state.templates.get(specHash);
    return record?.serviceId === id && same(record.template, template);
  });
  if (known) return known;
  const { revision = 0, version = 0 } = state.services.get(spec.name) ?? {};
  const specHash = hash(canonical([id, version + 1, template]));
  state.putTemplate({ specHash, serviceId: id, revision: revision + 1, template, digest });
  return specHash;
}
