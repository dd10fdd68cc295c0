import type { Service } from "../../../schemas/api/service.ts";
import { isGlobal, isJob } from "../../../schemas/spec/modes.ts";
import { isMeshForming } from "../mesh/subnets.ts";
import { dueReplacementOf, replacementReasonOf } from "../rollout/replacement-reason.ts";
import { placementRequestOf, whyIneligible } from "../scheduler/filters.ts";
import { whyNoRoom } from "../scheduler/room.ts";
import { isMigration } from "../services/completion.ts";
import { unmetDependencies } from "../services/dependencies.ts";
import { hashFor, isHeldBack } from "../services/holds.ts";
import type { ServiceRecord } from "../state/service-records.ts";
import { type SlotRecord, visibleTasks } from "../state/slot-records.ts";
import type { State } from "../state/state.ts";
import { isVacant, ownerOf } from "../tasks/slot-owner.ts";
import { taskStatus } from "../tasks/status.ts";
import { isWaitingForVolume } from "../volumes/holds.ts";
import { whyNoNode } from "./explain.ts";
import { whyLackingSlots } from "./shortage.ts";
import { vacancyReasons } from "./tasks.ts";

export type Progress = Pick<Service, "state" | "reason">;

const CONVERGED: Progress = { state: "converged", reason: "" };
const converging = (reason: string): Progress => ({ state: "converging", reason });
const blocked = (reason: string): Progress => ({ state: "blocked", reason });

/** Those that have not settled. Of a job, that is all of its latest run's. */
export const slotsInProgress = (state: State, { spec, runs }: ServiceRecord) =>
  [...state.unsettledSlotsOf(spec.name)].filter(({ run }) => run === runs?.at(-1)?.run);

/** Whether the service is where it should be, on its way there, or stuck; and why. */
export function progressOf(state: State, service: ServiceRecord, slots: SlotRecord[], now: number): Progress {
  const rollout = state.rollouts.get(service.spec.name);
  const paused = service.revision === 1 ? "" : `revision ${service.revision} is paused: `;
  if (rollout?.state === "paused") return blocked(`${paused}${rollout.failure}`);
  if (service.gated) return withVacancy(state, service, slots, gateProgress(state, service, now), now);
  if (service.skipped) return CONVERGED;
  const mustComplete = isJob(service.spec) || isMigration(state, service);

  let failure: string | undefined;
  let isOutdated = false;
  for (const slot of slots) {
    const name = `${slot.service}.${slot.key}`;
    for (const task of visibleTasks(slot)) {
      // Its successor has failed, whether or not this one ever starts.
      if (task === slot.previous && slot.handover?.failed) continue;
      const { state: taskState, reason } = taskStatus(state, slot, task, now);
      const atWork = taskState === "running" && mustComplete;
      if (!atWork && (taskState === "running" || taskState === "completed" || taskState === "lost")) continue;
      const story = `${name} ${taskState === "failed" ? "has" : "is"} ${taskState}${reason && `: ${reason}`}`;
      // What an outdated task is doing is beside the point: it matters why it hasn't been replaced.
      if (task === slot.task && replacementReasonOf(state, service, slot, task)?.kind === "outdated")
        isOutdated ||= !isHeldBack(state, service, slot);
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
  if (obstacle === undefined) return rollout?.canaries ? canaryProgress(service, rollout.canaries) : CONVERGED;
  const isBrief =
    isWaitingForVolume(state, service.spec.name) ||
    state.roomMayOpen ||
    isMeshForming(state) ||
    placementRequestOf(state, service).data.isBrief;
  return isBrief ? converging(obstacle) : blocked(obstacle);
}

function canaryProgress({ revision }: ServiceRecord, { length }: readonly string[]): Progress {
  const canaries = length === 1 ? "1 canary" : `${length} canaries`;
  return { state: "held", reason: `revision ${revision} runs on ${canaries}, and the rest wait until it is promoted` };
}

/** It is stuck if something that it waits for is, and held if nothing but canaries keep it waiting. */
function gateProgress(state: State, service: ServiceRecord, now: number): Progress {
  const waits = [...unmetDependencies(state, service)].flatMap(({ service: other, reason, isUndone }): Progress[] => {
    if (isUndone) return [blocked(`${reason}, which was rolled back`)];
    // What that one waits for is in this list too.
    if (other.gated) return [];
    const progress = progressOf(state, other, slotsInProgress(state, other), now);
    if (progress.state === "blocked") return [blocked(`${reason}, which is blocked`)];
    return [
      progress.state === "held"
        ? { state: "held", reason: `${reason}, which is held at its canaries` }
        : converging(reason),
    ];
  });
  const first = (wanted: Progress["state"]) => waits.find((wait) => wait.state === wanted);
  return first("blocked") ?? first("converging") ?? first("held") ?? converging("");
}

/** A service that waits with its old tasks may lack one for a reason of its own. */
function withVacancy(state: State, service: ServiceRecord, slots: SlotRecord[], gate: Progress, now: number): Progress {
  const slot = service.keeps?.specHash && slots.find((one) => isVacant(service, one) && ownerOf(state, one));
  if (!slot) return gate;
  const why = vacancyReasons(state, now)(service, slot);
  return { ...gate, reason: `${gate.reason}; ${slot.service}.${slot.key} is pending: ${why}` };
}

/** With nothing under way, whatever is still waiting has found no node. */
function obstacleTo(state: State, service: ServiceRecord, slots: SlotRecord[], now: number): string | undefined {
  const request = placementRequestOf(state, service);
  const global = isGlobal(service.spec);
  const shortage = whyLackingSlots(request);
  if (shortage !== undefined) return shortage;
  const awaitsItsTime = service.spec.schedule !== undefined && !service.runs;
  const isNowhere =
    state.settledCountOf(service.spec.name) === 0 && slots.every((slot) => !slot.task && !slot.completion);
  if (global && !awaitsItsTime && isNowhere) return whyNoNode(request);
  for (const slot of slots) {
    if (!ownerOf(state, slot)) continue;
    if (isVacant(service, slot)) return vacancyReasons(state, now)(service, slot);
    const reason = dueReplacementOf(state, service, slot);
    if (!slot.task || !reason) continue;
    const own = placementRequestOf(state, service, hashFor(state, service, slot));
    const node = global ? state.nodes.get(slot.task.nodeId) : undefined;
    const why = whyNoRoom(own, slot) ?? (node ? whyIneligible(own, node, slot) : whyNoNode(own, slot));
    return `${slot.service}.${slot.key} can't be replaced, and stays as it was: ${why}`;
  }
  return undefined;
}
