import type { ServicePlan } from "../../../schemas/api/service.ts";
import { byText } from "../primitives/format.ts";
import { canonical, same } from "../primitives/hash.ts";
import { brokenRule, isMovable, isOutdated } from "../rollout/replacement-reason.ts";
import { runsToCompletion } from "../services/completion.ts";
import { digestOf } from "../services/templates.ts";
import { valueChanges } from "../services/value-versions.ts";
import type { NodeRecord } from "../state/node-records.ts";
import type { SlotRecord, TaskRecord } from "../state/slot-records.ts";
import type { State } from "../state/state.ts";
import { wantsSlot } from "../tasks/slot-owner.ts";
import { taskStatus } from "../tasks/status.ts";
import { awaitedNames, notesOn } from "./services.ts";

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
      // One that stands by has never started, and it is the one that serves that matters.
      const task = slot.task?.standby ? (slot.previous ?? slot.task) : slot.task;
      const node = state.nodes.get(task?.nodeId ?? "");
      const hasEnded = task && ["completed", "failed"].includes(taskStatus(state, slot, task, 0).state);
      return task && node && !hasEnded && chosen(slot, task, node) ? { slot: slot.key, node: node.name } : [];
    })
    .sort((a, b) => byText(a.slot, b.slot));
}

/**
 * Call this before services are changed, and what it returns afterwards, but before reconciling.
 * That tells what the change does to each.
 */
export function planner(state: State, names: Iterable<string>): (name: string) => ServicePlan {
  const before = new Map(Array.from(names, (name) => [name, whatRuns(state, name)]));
  return (name) => {
    const [old, now] = [before.get(name), whatRuns(state, name)];
    const plan = { name, changes: [], replaces: [], values: [], waitsFor: [], runs: false, canaries: 0, notes: [] };
    if (!now) return { ...plan, action: "remove", replaces: tasksWhere(state, name, () => true) };
    const { service } = now;
    const notes = notesOn(state, service);
    const isSame = old?.service.version === service.version;
    // One that an earlier release left waiting has its update still to come.
    if (isSame && !service.gated) return { ...plan, action: "none", notes };

    const isReplaced = (slot: SlotRecord, task: TaskRecord, node: NodeRecord) =>
      !wantsSlot(state, { ...service, keeps: undefined }, slot) ||
      isOutdated(service, slot, task) ||
      (isMovable(slot, task) && brokenRule(state, service, node));
    const movedTag = old && now.digest && old.service.spec.image === service.spec.image;
    const hasNewTasks = old?.service.specHash !== service.specHash && service.spec.replicas !== 0 && !service.skipped;
    return {
      name,
      action: isSame ? "none" : old ? "update" : "create",
      changes: [
        ...differences(old?.service.spec, service.spec),
        ...(movedTag ? differences(old.digest, now.digest, "digest") : []),
      ],
      replaces: old ? tasksWhere(state, name, isReplaced) : [],
      values: old
        ? valueChanges(state, old.template, now.template, service.restoredAt === service.revision).map(
            ({ isStale, ...change }) => change,
          )
        : [],
      waitsFor: awaitedNames(state, service),
      runs: hasNewTasks && runsToCompletion(state, service),
      canaries: state.rollouts.get(name)?.canaries?.length ?? 0,
      notes,
    };
  };
}

function whatRuns(state: State, name: string) {
  const service = state.services.get(name);
  return service && { service, template: state.templateOf(service), digest: digestOf(state, service) };
}

/** The services that are created, updated or still waiting, each in the first step after those that it waits for. */
export function orderOf(plans: readonly ServicePlan[]): string[][] {
  const steps: string[][] = [];
  for (
    let left = plans.filter(
      ({ action, waitsFor }) => action === "create" || action === "update" || waitsFor.length > 0,
    );
    left.length > 0;
  ) {
    const names = new Set(left.map(({ name }) => name));
    const free = left.filter(({ waitsFor }) => !waitsFor.some((name) => names.has(name)));
    const step = free.length > 0 ? free : left;
    steps.push(step.map(({ name }) => name));
    left = left.filter((plan) => !step.includes(plan));
  }
  return steps;
}
