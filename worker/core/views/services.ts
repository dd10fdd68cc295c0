import type { Service } from "../../../schemas/service.ts";
import { demandOf, objection } from "../filters.ts";
import { needOf, ownerOf } from "../needs.ts";
import { allTasks, type ServiceRecord, type SlotRecord } from "../records.ts";
import type { State } from "../state.ts";
import { taskStatus } from "../status.ts";
import { whyNoNode } from "./explain.ts";
import { timestamp } from "./order.ts";
import { vacancyReasons } from "./tasks.ts";

export function serviceView(state: State, service: ServiceRecord, now: number): Service {
  const { id, spec, revision, version } = service;
  const slots = [...state.slotsOf(spec.name)];
  const counts = { running: 0, upToDate: 0, completed: 0, lost: 0 };
  for (const slot of slots) {
    for (const task of allTasks(slot)) {
      const status = taskStatus(state, slot, task, now).state;
      if (status === "lost" || status === "completed") counts[status] += 1;
      if (status === "running") counts.running += 1;
      if (status === "running" && task.specHash === service.specHash) counts.upToDate += 1;
    }
  }
  return {
    id,
    name: spec.name,
    mode: spec.mode,
    image: spec.image ?? null,
    ...counts,
    desired: spec.replicas ?? slots.filter((slot) => slot.task).length,
    ...progressOf(state, service, slots, now),
    revision,
    version,
    spec,
    createdAt: timestamp(service.createdAt),
    updatedAt: timestamp(service.updatedAt),
  };
}

/** Fewer tasks run than should, or it is a global service with nowhere to run. */
export const isShort = ({ mode, running, completed, desired }: Service) =>
  running + completed < desired || (mode === "global" && desired === 0);

type Progress = Pick<Service, "state" | "reason">;

function progressOf(state: State, service: ServiceRecord, slots: SlotRecord[], now: number): Progress {
  let failure: string | undefined;
  let underWay: string | undefined;
  for (const slot of slots) {
    const name = `${slot.service}.${slot.key}`;
    for (const task of allTasks(slot)) {
      const status = taskStatus(state, slot, task, now);
      if (status.state === "running" || status.state === "completed" || status.state === "lost") continue;
      const story = `${name} is ${status.state}${status.reason && `: ${status.reason}`}`;
      if (status.state === "failed") failure ??= `${name} has failed: ${status.reason}`;
      else underWay ??= story;
    }
  }
  if (underWay !== undefined) return { state: "converging", reason: underWay };
  if (failure !== undefined) return { state: "blocked", reason: failure };
  const [proving] = state.handoversOf(service.spec.name);
  if (proving) return { state: "converging", reason: `${proving.service}.${proving.key} has only just started` };

  const obstacle = obstacleTo(state, service, slots, now);
  if (obstacle === undefined) return { state: "converged", reason: "" };
  return { state: roomMayOpen(state) ? "converging" : "blocked", reason: obstacle };
}

/** With nothing under way, whatever is still waiting has found no node. */
function obstacleTo(state: State, service: ServiceRecord, slots: SlotRecord[], now: number): string | undefined {
  const demand = demandOf(state, service);
  const global = service.spec.mode === "global";
  if (global && slots.every((slot) => !slot.task)) return whyNoNode(demand);
  for (const slot of slots) {
    if (!ownerOf(state, slot)) continue;
    if (!slot.task && !global) return vacancyReasons(state, now)(service, slot);
    if (!slot.task || !needOf(state, service, slot, slot.task)) continue;
    const node = global ? state.nodes.get(slot.task.nodeId) : undefined;
    const why = node ? objection(demand, node, slot) : whyNoNode(demand, slot);
    return `${slot.service}.${slot.key} can't be replaced, and runs on as it was: ${why}`;
  }
  return undefined;
}

/** A node is about to report, or a task is about to give up its room. */
function roomMayOpen(state: State): boolean {
  for (const node of state.nodes.values()) if (node.status === "initializing") return true;
  for (const slot of state.slots.values()) if (slot.retired.some((task) => task.lostAt === undefined)) return true;
  return false;
}
