import { type Task, TaskState } from "../../../schemas/api/task.ts";
import { isGlobal, placeOf } from "../../../schemas/spec/modes.ts";
import { addressOf } from "../mesh/task-address.ts";
import { tally } from "../primitives/tally.ts";
import { placementRequestOf } from "../scheduler/filters.ts";
import { whyNoRoom } from "../scheduler/room.ts";
import { fallbackWouldBeginData, hashFor, isCanary } from "../services/holds.ts";
import { concurrencyLeft } from "../services/jobs.ts";
import { revisionOfHash } from "../services/templates.ts";
import type { ServiceRecord } from "../state/service-records.ts";
import { type OneOff, oneOffsOf } from "../state/sessions.ts";
import { isRetired, isStopping, type SlotRecord, type TaskRecord, visibleTasks } from "../state/slot-records.ts";
import type { State } from "../state/state.ts";
import { isVacant, ownerOf } from "../tasks/slot-owner.ts";
import { oneOffStatus, taskStatus } from "../tasks/status.ts";
import { reasonOrError, whyHeld, whyNoNode } from "./explain.ts";

/** Gives the reason why a slot is empty. It asks every node, so it does that once for each service. */
export function vacancyReasons(state: State, now: number) {
  const reasons = new Map<ServiceRecord, string>();
  return (service: ServiceRecord, slot: SlotRecord): string => {
    const held = whyHeld(state, slot, now);
    if (held !== undefined) return held;
    if (fallbackWouldBeginData(state, service, slot)) {
      const remedy = `restore the data, or start now with "muster service resume ${slot.service}"`;
      return `it would start on an empty volume, so it waits for its dependencies: ${remedy}`;
    }
    const specHash = hashFor(state, service, slot);
    const template = state.templateOf({ specHash });
    const shortage = whyNoRoom({ state, service, template }, slot);
    if (shortage !== undefined) return shortage;
    const isOwnCase =
      state.templateOf(service).mounts || slot.retired.some(isStopping) || isCanary(state, service, slot);
    if (isOwnCase && !service.spec.maxConcurrent) return whyNoNode(placementRequestOf(state, service, specHash), slot);
    const reason =
      reasons.get(service) ??
      (concurrencyLeft(state, service, slot.run) > 0
        ? whyNoNode(placementRequestOf(state, service))
        : `only ${service.spec.maxConcurrent} of the job's tasks may run at once`);
    reasons.set(service, reason);
    return reason;
  };
}

/** The service that is waiting for this slot to be placed, if one is. A global service has no empty slots. */
function awaitedBy(state: State, slot: SlotRecord): ServiceRecord | undefined {
  const service = slot.task ? undefined : ownerOf(state, slot);
  return service && isVacant(service, slot) ? service : undefined;
}

/** Returns what gives a slot's rows: one for each task, and one for a replica that has no node yet. */
export function taskRows(state: State, now: number): (slot: SlotRecord) => Task[] {
  const whyVacant = vacancyReasons(state, now);
  return (slot) => {
    const rows = visibleTasks(slot).map((task) => taskView(state, slot, task, now));
    const service = awaitedBy(state, slot);
    if (!service) return rows;
    const reason = reasonOrError(state, slot.service, () => whyVacant(service, slot));
    return [pendingView(state, service, slot, reason), ...rows];
  };
}

/** How many rows one service has in each state, or all have, without making them. */
export function taskCounts(state: State, now: number, only?: string): Record<TaskState, number> {
  const counts = tally(TaskState.options, []);
  for (const service of only === undefined ? state.servicesWithSlots : [only]) {
    counts.running += state.settledCountOf(service);
    for (const slot of state.unsettledSlotsOf(service)) {
      if (awaitedBy(state, slot)) counts.pending += 1;
      for (const task of visibleTasks(slot)) counts[taskStatus(state, slot, task, now).state] += 1;
    }
  }
  for (const task of oneOffsOf(state)) {
    if (task.service === (only ?? task.service)) counts[oneOffStatus(state, task).state] += 1;
  }
  return counts;
}

export function oneOffView(state: State, task: OneOff): Task {
  const { reported, ...status } = oneOffStatus(state, task);
  const service = state.services.get(task.service);
  return {
    id: task.id,
    service: task.service,
    slot: task.slot,
    run: null,
    oneOff: true,
    node: state.nodes.get(task.nodeId)?.name ?? null,
    ...status,
    containerId: reported?.containerId ?? null,
    address: reported?.address ?? null,
    image: state.templateOf(task).image ?? null,
    revision: revisionOfHash(state, service, task.specHash),
    restarts: 0,
    crashLooping: false,
    exitCode: reported?.exitCode ?? null,
    ports: [],
    createdAt: state.wallClock.timestamp(task.createdAt),
  };
}

function taskView(state: State, slot: SlotRecord, task: TaskRecord, now: number): Task {
  const { reported, ...status } = taskStatus(state, slot, task, now);
  const { image, ports = [] } = state.templateOf(task);
  const ended = slot.completion?.task.id === task.id ? slot.completion : undefined;
  const known = ended ?? reported;
  const node = ended?.node ?? state.nodes.get(task.nodeId)?.name ?? null;
  const service = state.services.get(slot.service);
  const place = placeOf(slot.key, slot.run);
  return {
    id: task.id,
    service: slot.service,
    slot: (service && isGlobal(service.spec)) || !/^\d+$/.test(place) ? place : Number(place),
    run: slot.run ?? null,
    node,
    ...status,
    containerId: known?.containerId ?? null,
    address: reported ? (addressOf(state, slot, task) ?? null) : null,
    image: image ?? null,
    revision: task.specHash === service?.specHash ? service.revision : task.revision,
    restarts: known?.restarts ?? 0,
    crashLooping: task.crashes?.isLoop === true && !isRetired(task),
    exitCode: known?.exitCode ?? null,
    ports: ports.map((port, index) => {
      const published = task.hostPorts[index] ?? 0;
      return { ...port, target: port.target ?? published, published };
    }),
    createdAt: state.wallClock.timestamp(task.createdAt),
  };
}

function pendingView(state: State, service: ServiceRecord, slot: SlotRecord, reason: string): Task {
  const specHash = hashFor(state, service, slot);
  return {
    id: slot.nextTaskId,
    service: slot.service,
    slot: Number(placeOf(slot.key, slot.run)),
    run: slot.run ?? null,
    node: null,
    state: "pending",
    reason,
    containerId: null,
    address: null,
    image: state.templateOf({ specHash }).image ?? null,
    revision: revisionOfHash(state, service, specHash),
    restarts: 0,
    crashLooping: false,
    exitCode: null,
    ports: [],
    createdAt: null,
  };
}
