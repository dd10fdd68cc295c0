import type { Node } from "../../../schemas/api/node.ts";
import { isGlobal } from "../../../schemas/spec/modes.ts";
import { byText } from "../primitives/format.ts";
import { isMigrating, replacementReasonOf } from "../rollout/replacement-reason.ts";
import { placementRequestOf } from "../scheduler/filters.ts";
import type { NodeRecord } from "../state/node-records.ts";
import { hasEnded } from "../state/reported-tasks.ts";
import { oneOffsOn } from "../state/sessions.ts";
import { allTasks, isRetired, type SlotRecord, type TaskRecord } from "../state/slot-records.ts";
import type { State } from "../state/state.ts";
import { ownerOf } from "../tasks/slot-owner.ts";
import { taskStatus, whyLost } from "../tasks/status.ts";
import { nextDrainMove } from "../volume-operations/drain.ts";
import { servicesByHome } from "../volumes/homes.ts";
import { unpinnedPathsOf } from "../volumes/mounts.ts";
import { reasonOrError, whyNoNode } from "./explain.ts";
import { isProxyNode } from "./ingress.ts";

/** Undefined for a task that only waits for the others. */
function whyStillHere(state: State, slot: SlotRecord, task: TaskRecord, now: number): string | undefined {
  const name = `${slot.service}.${slot.key}`;
  const service = ownerOf(state, slot);
  if (!service || isRetired(task)) return `${name} is stopping`;
  if (slot.task && task !== slot.task) {
    const { state: taskState, reason } = taskStatus(state, slot, slot.task, now);
    return `${name} waits for its replacement, which is ${taskState}${reason && `: ${reason}`}`;
  }
  if (slot.run !== undefined) return `job ${name} is left to finish`;
  if (isMigrating(state, service, slot, task)) return `migration ${name} is left to finish`;
  return (
    replacementReasonOf(state, service, slot, task) &&
    `${name} has nowhere to go: ${whyNoNode(placementRequestOf(state, service), slot)}`
  );
}

/** Why nobody can say that nothing runs on the node, if that is so. Only the node can, and only while it is heard. */
function whyUnknown(state: State, node: NodeRecord): string | undefined {
  if (node.status === "left")
    return node.vacated ? undefined : "its agent left without saying that its tasks had stopped";
  const tasks = [...state.slotsOn(node.id)].flatMap(allTasks).filter(({ nodeId }) => nodeId === node.id);
  const lost = tasks.map((task) => whyLost(state, task)).find(Boolean);
  const why = node.status === "ready" ? lost : `it is ${node.status}`;
  return why && node.status !== "initializing" ? `tasks may still be running there, since ${why}` : undefined;
}

/** A task that was pruned while its node was away is on no record but the node's own report. */
function whyNotEmpty(state: State, node: NodeRecord): string | undefined {
  if (node.status === "initializing") return "waiting for the node's report";
  const [oneOff] = oneOffsOn(state, node.id);
  if (oneOff) return `waiting for the one-off task ${oneOff.service}.${oneOff.slot} to end`;
  const running = state.reportedOn(node.id).find((task) => !hasEnded(task));
  return running && `${running.service}.${running.slot} is stopping`;
}

export function drainView(state: State, node: NodeRecord, now: number): Node["drain"] {
  if (node.drainDeadline === undefined) return null;
  const remaining = [...state.slotsOn(node.id)].flatMap((slot) =>
    allTasks(slot).flatMap((task) =>
      task.nodeId === node.id && whyLost(state, task) === undefined ? { slot, task } : [],
    ),
  );
  let reason: string | undefined;
  for (const { slot, task } of remaining) {
    reason ||= reasonOrError(state, slot.service, () => whyStillHere(state, slot, task, now) ?? "");
  }
  const unknown = whyUnknown(state, node);
  const move = nextDrainMove(state, node);
  const moving = typeof move === "object" ? "waiting for other volume operations" : move;
  const ending = unknown ?? moving ?? whyNotEmpty(state, node);
  const movesVolumes = node.movesVolumesSince !== undefined;
  const homes = [...state.homesOn(node.id)];
  const mounters = homes.length > 0 ? servicesByHome(state) : undefined;
  const stranded = new Set(homes.flatMap(({ name }) => [...(mounters?.get(name) ?? [])]));
  const reports = state.reportedOn(node.id);
  const withAnonymousData = new Set(reports.flatMap(({ service, anonymousData }) => (anonymousData ? service : [])));
  const dataLeftBy = [...new Set(remaining.map(({ slot }) => slot.service))].filter((name) => {
    const service = state.services.get(name);
    if (!service || isGlobal(service.spec) || stranded.has(name)) return false;
    return withAnonymousData.has(name) || unpinnedPathsOf(service, service.spec).length > 0;
  });
  return {
    done: remaining.length === 0 && ending === undefined,
    unknown: remaining.length === 0 && unknown !== undefined,
    reason: moving ?? reason ?? ending ?? "",
    deadline: state.wallClock.timestamp(node.drainDeadline),
    stranded: movesVolumes ? [] : [...stranded].sort(byText),
    ...(movesVolumes && { movesVolumes }),
    dataLeftBy: dataLeftBy.sort(byText),
    ...(isProxyNode(state, node) && { servedDomains: true }),
  };
}
