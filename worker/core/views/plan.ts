import type { ServicePlan } from "../../../schemas/api/service.ts";
import type { ServiceSpec } from "../../../schemas/spec/service-spec.ts";
import { byText } from "../primitives/format.ts";
import { canonical, same } from "../primitives/hash.ts";
import { brokenRule, isMovable, isOutdated } from "../rollout/replacement-reason.ts";
import { prepareUpdate, type SaveOptions, withDefaults } from "../services/revisions.ts";
import { wantsSlot } from "../services/slot-owner.ts";
import type { NodeRecord, ServiceRecord, SlotRecord, TaskRecord } from "../state/records.ts";
import type { State } from "../state/state.ts";
import { dataNotes } from "./data-notes.ts";

const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Objects are compared key by key, and lists whole. */
function differences(from: unknown, to: unknown, field = ""): ServicePlan["changes"] {
  if (same(from, to)) return [];
  const [before = {}, after = {}] = [from, to];
  if (!isObject(before) || !isObject(after))
    return [{ field, from: canonical(from) ?? null, to: canonical(to) ?? null }];
  const own = (object: Record<string, unknown>, key: string) => (Object.hasOwn(object, key) ? object[key] : undefined);
  const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
  return [...keys].flatMap((key) => differences(own(before, key), own(after, key), field ? `${field}.${key}` : key));
}

function tasksWhere(
  state: State,
  name: string,
  chosen: (slot: SlotRecord, task: TaskRecord, node: NodeRecord) => unknown,
) {
  return [...state.slotsOf(name)]
    .flatMap((slot) => {
      const node = state.nodes.get(slot.task?.nodeId ?? "");
      return slot.task && node && !slot.completion && chosen(slot, slot.task, node)
        ? { slot: slot.key, node: node.name }
        : [];
    })
    .sort((a, b) => byText(a.slot, b.slot));
}

/** What saving this spec would do. It changes nothing. */
export function planSave(state: State, spec: ServiceSpec, now: number, options: SaveOptions): ServicePlan {
  const { name } = spec;
  const old = state.services.get(name);
  const changes = differences(old?.spec, withDefaults(spec));
  const { service } = prepareUpdate(state, old?.id ?? "", spec, now, options) ?? {};
  const notes = dataNotes(state, service ?? (old as ServiceRecord));
  if (!old || !service) return { name, action: old ? "none" : "create", changes, replaces: [], notes };

  const replaces = tasksWhere(
    state,
    name,
    (slot, task, node) =>
      !wantsSlot(state, service, slot) ||
      isOutdated(service, slot, task) ||
      (isMovable(slot, task) && brokenRule(state, service, node)),
  );
  return { name, action: "update", changes, replaces, notes };
}

export const planRemoval = (state: State, name: string): ServicePlan => ({
  name,
  action: "remove",
  changes: [],
  notes: [],
  replaces: tasksWhere(state, name, () => true),
});
