import type { Service } from "../../../schemas/api/service.ts";
import { isGlobal } from "../../../schemas/spec/modes.ts";
import { isMeshForming } from "../mesh/subnets.ts";
import { replacementReasonOf } from "../rollout/replacement-reason.ts";
import { placementRequestOf, whyIneligible } from "../scheduler/filters.ts";
import { whyNoRoom } from "../scheduler/room.ts";
import { unmetDependency } from "../services/dependencies.ts";
import { isVacant, ownerOf } from "../services/slot-owner.ts";
import { type ServiceRecord, type SlotRecord, visibleTasks } from "../state/records.ts";
import type { State } from "../state/state.ts";
import { taskStatus } from "../tasks/status.ts";
import { whyNoNode } from "./explain.ts";
import { whyLackingSlots } from "./shortage.ts";
import { vacancyReasons } from "./tasks.ts";

type Progress = Pick<Service, "state" | "reason">;

const converging = (reason: string): Progress => ({ state: "converging", reason });
const blocked = (reason: string): Progress => ({ state: "blocked", reason });

/** Whether the service is where it should be, on its way there, or stuck; and why. */
export function progressOf(state: State, service: ServiceRecord, slots: SlotRecord[], now: number): Progress {
  const rollout = state.rollouts.get(service.spec.name);
  const paused = service.revision === 1 ? "" : `revision ${service.revision} is paused: `;
  if (rollout?.state === "paused") return blocked(`${paused}${rollout.failure}`);
  if (service.gated) return gateProgress(state, service, now);

  let failure: string | undefined;
  let isOutdated = false;
  for (const slot of slots) {
    const name = `${slot.service}.${slot.key}`;
    for (const task of visibleTasks(slot)) {
      const { state: taskState, reason } = taskStatus(state, slot, task, now);
      const atWork = taskState === "running" && slot.run !== undefined;
      if (!atWork && (taskState === "running" || taskState === "completed" || taskState === "lost")) continue;
      const story = `${name} ${taskState === "failed" ? "has" : "is"} ${taskState}${reason && `: ${reason}`}`;
      // What an outdated task is doing is beside the point: it matters why it hasn't been replaced.
      if (task === slot.task && replacementReasonOf(state, service, slot, task)?.kind === "outdated") isOutdated = true;
      else if (taskState === "failed" || (task === slot.task && slot.handover?.failed)) failure ??= story;
      else return converging(story);
    }
  }
  for (const { key, handover } of state.handoversOf(service.spec.name)) {
    const name = `${service.spec.name}.${key}`;
    if (handover?.restUntil === undefined && !handover?.failed)
      return converging(`${name} is running, and being watched`);
    if (handover.failed) failure ??= `${name} has been failing`;
    else if (state.dirty.queued.get(service.spec.name).size > 0)
      return converging(`waiting out the delay after ${name}`);
  }
  if (failure !== undefined && !isOutdated) return blocked(failure);

  const obstacle = obstacleTo(state, service, slots, now);
  if (obstacle === undefined) return { state: "converged", reason: "" };
  const isBrief = state.roomMayOpen || isMeshForming(state) || placementRequestOf(state, service).data.isBrief;
  return isBrief ? converging(obstacle) : blocked(obstacle);
}

/** It is stuck if something that it waits for is. */
function gateProgress(state: State, service: ServiceRecord, now: number): Progress {
  const unmet = unmetDependency(state, service);
  const other = state.services.get(unmet?.service ?? "");
  if (!unmet || !other) return converging("");
  const stuck = !other.gated && progressOf(state, other, [...state.slotsOf(unmet.service)], now).state === "blocked";
  return stuck ? blocked(`${unmet.reason}, which is blocked`) : converging(unmet.reason);
}

/** With nothing under way, whatever is still waiting has found no node. */
function obstacleTo(state: State, service: ServiceRecord, slots: SlotRecord[], now: number): string | undefined {
  const request = placementRequestOf(state, service);
  const global = isGlobal(service.spec);
  const shortage = whyLackingSlots(request);
  if (shortage !== undefined) return shortage;
  const awaitsItsTime = service.spec.schedule !== undefined && !service.runs;
  if (global && !awaitsItsTime && slots.every((slot) => !slot.task && !slot.completion)) return whyNoNode(request);
  for (const slot of slots) {
    if (!ownerOf(state, slot)) continue;
    if (isVacant(service, slot)) return vacancyReasons(state, now)(service, slot);
    if (!slot.task || !replacementReasonOf(state, service, slot, slot.task)) continue;
    const node = global ? state.nodes.get(slot.task.nodeId) : undefined;
    const why = whyNoRoom(request, slot) ?? (node ? whyIneligible(request, node, slot) : whyNoNode(request, slot));
    return `${slot.service}.${slot.key} can't be replaced, and stays as it was: ${why}`;
  }
  return undefined;
}
