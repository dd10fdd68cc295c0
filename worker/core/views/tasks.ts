import type { Task, TaskState } from "../../../schemas/task.ts";
import { demandOf } from "../filters.ts";
import { ownerOf } from "../needs.ts";
import { allTasks, type ServiceRecord, type SlotRecord, type TaskRecord } from "../records.ts";
import type { State } from "../state.ts";
import { taskStatus } from "../status.ts";
import { whyHeld, whyNoNode } from "./explain.ts";
import { timestamp } from "./order.ts";

/** Gives the reason why a slot is empty. It asks every node, so it does that once for each service. */
export function vacancyReasons(state: State, now: number) {
  const reasons = new Map<ServiceRecord, string>();
  return (service: ServiceRecord, slot: SlotRecord): string => {
    const held = whyHeld(state, slot, now);
    if (held !== undefined) return held;
    if (slot.retired.some((task) => task.lostAt === undefined)) return whyNoNode(demandOf(state, service), slot);
    const reason = reasons.get(service) ?? whyNoNode(demandOf(state, service));
    reasons.set(service, reason);
    return reason;
  };
}

/** The service that is waiting for this slot to be placed, if one is. A global service has no empty slots. */
function awaitedBy(state: State, slot: SlotRecord): ServiceRecord | undefined {
  const service = slot.task ? undefined : ownerOf(state, slot);
  return service?.spec.mode === "replicated" ? service : undefined;
}

/** Returns what gives a slot's rows: one for each task, and one for a replica that has no node yet. */
export function taskRows(state: State, now: number): (slot: SlotRecord) => Task[] {
  const whyVacant = vacancyReasons(state, now);
  return (slot) => {
    const rows = allTasks(slot).map((task) => taskView(state, slot, task, now));
    const service = awaitedBy(state, slot);
    return service ? [pendingView(service, slot, whyVacant(service, slot)), ...rows] : rows;
  };
}

/** The states of the same rows, for counting them without making them. */
export function* statesOf(state: State, slots: Iterable<SlotRecord>, now: number): Iterable<TaskState> {
  for (const slot of slots) {
    if (awaitedBy(state, slot)) yield "pending";
    for (const task of allTasks(slot)) yield taskStatus(state, slot, task, now).state;
  }
}

function taskView(state: State, slot: SlotRecord, task: TaskRecord, now: number): Task {
  const { reported, ...status } = taskStatus(state, slot, task, now);
  const { image, ports = [] } = state.templateOf(task);
  const node = state.nodes.get(task.nodeId)?.name ?? null;
  const global = state.services.get(slot.service)?.spec.mode === "global";
  return {
    id: task.id,
    service: slot.service,
    slot: global || !/^\d+$/.test(slot.key) ? slot.key : Number(slot.key),
    node,
    ...status,
    containerId: reported?.containerId ?? null,
    image: image ?? null,
    revision: task.revision,
    restarts: reported?.restarts ?? 0,
    exitCode: reported?.exitCode ?? null,
    ports: ports.map((port, index) => {
      const published = task.hostPorts[index] ?? 0;
      return { ...port, target: port.target ?? published, published };
    }),
    createdAt: timestamp(task.createdAt),
  };
}

function pendingView(service: ServiceRecord, slot: SlotRecord, reason: string): Task {
  return {
    id: slot.nextTaskId,
    service: slot.service,
    slot: Number(slot.key),
    node: null,
    state: "pending",
    reason,
    containerId: null,
    image: service.spec.image ?? null,
    revision: service.revision,
    restarts: 0,
    exitCode: null,
    ports: [],
    createdAt: null,
  };
}
