import type { ExplainRow } from "../../../schemas/api/service.ts";
import { isGlobal } from "../../../schemas/spec/modes.ts";
import { isHeld } from "../nodes/brake.ts";
import { byText, messageOf } from "../primitives/format.ts";
import { replacementReasonOf } from "../rollout/replacement-reason.ts";
import { type PlacementRequest, placementRequestOf, whyIneligible } from "../scheduler/filters.ts";
import { unmetDependency } from "../services/dependencies.ts";
import { fallbackWouldBeginData, hashFor, isGated, isHeldBack } from "../services/holds.ts";
import type { NodeRecord } from "../state/node-records.ts";
import type { ServiceRecord } from "../state/service-records.ts";
import { assignedTasks, type SlotRecord } from "../state/slot-records.ts";
import type { State } from "../state/state.ts";
import { BRAKE_REASON, taskStatus } from "../tasks/status.ts";
import { describeHome, homesOf } from "../volumes/homes.ts";
import { whyShortOfRoom } from "./shortage.ts";

const MAX_LISTED = 3;

function some(items: string[], separator: string): string {
  const more = items.length > MAX_LISTED ? [`and ${items.length - MAX_LISTED} more`] : [];
  return [...items.slice(0, MAX_LISTED), ...more].join(separator);
}

export const describeError = (message: string) => `Muster met an internal error, and will try again: ${message}`;

/** A bug that blocks a service may lie in the very filters that would explain it. */
export function reasonOrError(state: State, service: string, reason: () => string): string {
  const error = state.errors.get(service);
  try {
    return error ? describeError(error.message) : reason();
  } catch (thrown) {
    return describeError(messageOf(thrown));
  }
}

const slotOn = (state: State, { spec }: ServiceRecord, node: NodeRecord) =>
  [...state.slotsOn(node.id)].filter((slot) => slot.service === spec.name).sort((a, b) => byText(a.key, b.key));

/** For every node, what the service has there, or why it has nothing. */
export function explain(state: State, service: ServiceRecord, now: number): ExplainRow[] {
  const all = [...state.slotsOf(service.spec.name)];
  const unbegun = all.find((slot) => fallbackWouldBeginData(state, service, slot));
  const request = placementRequestOf(state, service, hashFor(state, service, unbegun));
  const held = all.some((slot) => isHeld(state, slot, now));
  const shortage = whyShortOfRoom(request);
  const rows = [...state.nodes.values()].map((node) => {
    const slots = slotOn(state, service, node);
    const placed = slots.flatMap((slot) => describePlaced(request, slot, node, now));
    if (placed.length > 0) return { node: node.name, placed: true, reason: some(placed, "; ") };
    const eligible = `eligible, but ${held ? BRAKE_REASON : (shortage ?? "no task is waiting for a node")}`;
    const reason = reasonOrError(state, service.spec.name, () => whyIneligible(request, node, slots[0]) ?? eligible);
    return { node: node.name, placed: false, reason };
  });
  return rows.sort((a, b) => byText(a.node, b.node));
}

function describePlaced(request: PlacementRequest, slot: SlotRecord, node: NodeRecord, now: number): string[] {
  const { state, service } = request;
  return (slot.completion ? [slot.completion.task] : assignedTasks(slot))
    .filter((task) => task.nodeId === node.id)
    .map((task) => {
      const status = taskStatus(state, slot, task, now);
      const subject = isGlobal(service.spec) ? "its task" : `replica ${slot.key}`;
      const outdated = replacementReasonOf(state, service, slot, task)?.kind === "outdated";
      const waits = outdated && isHeldBack(state, service, slot);
      const obstacle = outdated && !waits && task === slot.task ? whyIneligible(request, node, slot) : undefined;
      const notes = [
        status.reason,
        obstacle && `it can't be updated here: ${obstacle}`,
        waits && whyHeldBack(state, service),
      ].filter(Boolean);
      return [`${subject} is ${status.state}`, ...notes].join(": ");
    });
}

function whyHeldBack(state: State, service: ServiceRecord): string {
  if (service.gated) return `its update is ${unmetDependency(state, service)?.reason ?? "waiting"}`;
  const isPaused = state.rollouts.get(service.spec.name)?.state === "paused";
  return isPaused ? "its update is paused" : "its update waits for the canaries to be promoted";
}

/** In one line, why no node takes a task: the commonest reasons, each with the nodes that give it. */
export function whyNoNode(request: PlacementRequest, slot?: SlotRecord): string {
  const { state, service, template } = request;
  const gate = isGated(service, request.specHash) && unmetDependency(state, service);
  if (gate) return gate.reason;
  if (request.data.wait !== undefined) return request.data.wait;
  const [home] = homesOf(state, service, template, slot);
  const homeNode = home && state.nodes.get(home.nodeId);
  if (home && homeNode) {
    const why = whyIneligible(request, homeNode, slot) ?? "the slot's last task is still stopping";
    return `${describeHome(home)} has its home on ${home.nodeName} (${why})`;
  }
  const nodesByReason = new Map<string, string[]>();
  for (const node of state.nodes.values()) {
    const reason = whyIneligible(request, node, slot);
    if (reason === undefined) continue;
    const names = nodesByReason.get(reason) ?? [];
    nodesByReason.set(reason, names);
    names.push(node.name);
  }
  if (state.nodes.size === 0) return "the cluster has no nodes";
  const reasons = [...nodesByReason]
    .sort(([a, some], [b, others]) => others.length - some.length || byText(a, b))
    .map(([reason, names]) => `${reason} (${some(names.sort(byText), ", ")})`);
  return `no node is eligible: ${some(reasons, "; ")}`;
}

export const whyHeld = (state: State, slot: SlotRecord, now: number) =>
  slot.hold && isHeld(state, slot, now)
    ? `${BRAKE_REASON} until ${state.wallClock.timestamp(slot.hold.replaceAt)}`
    : undefined;
