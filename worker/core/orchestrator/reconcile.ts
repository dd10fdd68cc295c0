import { isGlobal } from "../../../schemas/spec/modes.ts";
import { reviewMeshView } from "../mesh/mesh-view.ts";
import { assignSubnets } from "../mesh/subnets.ts";
import { reviewNodes } from "../nodes/failure-detector.ts";
import { haltIfFailing } from "../rollout/auto-rollback.ts";
import { completeIfDone } from "../rollout/rollout.ts";
import { unmetDependency } from "../services/dependencies.ts";
import { reviewSchedule } from "../services/jobs.ts";
import { sweepVersions } from "../services/values.ts";
import type { State } from "../state/state.ts";
import { adoptFrom } from "./adoption.ts";
import { coverNodes, createSlots } from "./assign.ts";
import { scheduleService } from "./review-service.ts";
import { reviewSlot } from "./review-slot.ts";

/** Far more than any input needs. Only rules that undo each other's work could reach it. */
const MAX_STEPS = 100_000;

function take(marks: Set<string>): string[] {
  const taken = [...marks];
  marks.clear();
  return taken;
}

/**
 * Brings the state up to `now`, leaving its changes in the state's journal. It looks only at facts,
 * never at what just happened, so requests, alarms and a cold start all run this same code.
 */
export function reconcile(state: State, now: number): void {
  state.dirty.markDue(now);
  for (const id of state.liveness.takeOverdue(now)) state.dirty.nodes.add(id);
  for (let steps = 0; step(state, now); steps++) {
    if (steps === MAX_STEPS) throw new Error("reconciling doesn't come to rest");
  }
  if (state.journal.rows.has("templates") || state.journal.rows.has("values")) sweepVersions(state);
  reviewMeshView(state, now);
}

/**
 * Does the most urgent kind of marked work, if there is any. The order matters: what is lost is
 * known before anything is placed, what exists is adopted before it is made anew, and a global
 * service, which has no choice of node, gets room before replicas do.
 */
function step(state: State, now: number): boolean {
  const { dirty } = state;
  if (dirty.nodes.size > 0) {
    const nodeIds = take(dirty.nodes);
    reviewNodes(state, nodeIds, now);
    assignSubnets(state, nodeIds);
  } else if (dirty.slots.size > 0) {
    for (const id of take(dirty.slots)) reviewSlot(state, id, now);
    dirty.markDependents();
  } else if (dirty.specs.size > 0) {
    for (const name of take(dirty.specs)) expandSpec(state, name, now);
    dirty.markDependents();
  } else if (dirty.reports.size > 0) {
    for (const id of take(dirty.reports)) adoptFrom(state, id, now);
  } else if (dirty.openings.size > 0) {
    fillOpenings(state, take(dirty.openings), now);
  } else if (dirty.services.size > 0) {
    for (const name of take(dirty.services)) reviewService(state, name, now);
  } else {
    return false;
  }
  return true;
}

function expandSpec(state: State, name: string, now: number): void {
  const service = state.services.get(name);
  state.dirty.services.add(name);
  if (service && isGlobal(service.spec)) for (const id of state.nodes.keys()) state.dirty.openings.add(id);
  else if (service) createSlots(state, service, now);
}

function reviewService(state: State, name: string, now: number): void {
  const service = state.services.get(name);
  state.dirty.serviceDeadlines.set(name, Infinity);
  if (!service) return;
  if (service.gated && !unmetDependency(state, service)) state.putService(name, { ...service, gated: undefined });
  else if (service.nextRunAt !== undefined) reviewSchedule(state, service, now);
  else haltIfFailing(state, service, now);
  // Once it has changed, its slots must be reviewed before anything is placed.
  if (state.services.get(name) !== service) return;
  scheduleService(state, service, now);
  if (state.dirty.slots.size === 0) completeIfDone(state, service);
  else state.dirty.services.add(name);
}

function fillOpenings(state: State, nodeIds: string[], now: number): void {
  // What a slot needs can depend on its neighbours: the count per node, and the order of a drain.
  for (const id of nodeIds) state.markSlotsOn(id);
  for (const service of state.services.values()) {
    if (isGlobal(service.spec)) coverNodes(state, service, nodeIds, now);
  }
  state.dirty.markWaiting();
}
