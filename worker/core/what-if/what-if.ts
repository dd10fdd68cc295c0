// Compares two futures of the cluster, with a loss and without, so that the loss is blamed only for what it causes.

import type { CriticalNodes, WhatIf } from "../../../schemas/api/what-if.ts";
import { isGlobal } from "../../../schemas/spec/modes.ts";
import { hasProxy } from "../ingress/proxies.ts";
import { BRAKE_MS } from "../nodes/brake.ts";
import { byText } from "../primitives/format.ts";
import { isLive, type NodeRecord } from "../state/node-records.ts";
import { assignedTasks } from "../state/slot-records.ts";
import type { State } from "../state/state.ts";
import { fencedUntil, leaseEnd } from "../tasks/fence.ts";
import { ownerOf } from "../tasks/slot-owner.ts";
import { distinctHomes, lastBackupOf } from "../volumes/catalog.ts";
import { Future } from "./future.ts";
import { describeGaps, type Gap, gapsIn, homesOfGap } from "./gaps.ts";
import { unreachableData } from "./unreachable-data.ts";

const byName = (a: NodeRecord, b: NodeRecord) => byText(a.name, b.name);
const namesOf = (nodes: readonly NodeRecord[]) => nodes.map(({ name }) => name);
const idsOf = (items: readonly { id: string }[]) => new Set(items.map(({ id }) => id));

/** What waits for data on a lost node is that node's doing, even if it waits already. */
const isCausedBy = (lostIds: ReadonlySet<string>, anyway: ReadonlySet<string>, { state }: Future, gap: Gap) =>
  !anyway.has(gap.id) || (!gap.slot?.completion && homesOfGap(state, gap).some(({ nodeId }) => lostIds.has(nodeId)));

function withoutLoss(state: State, now: number): Future {
  const future = new Future(state, now);
  future.lose([]);
  future.waitOutHolds();
  return future;
}

/** A job's slot that has failed before now waits for nothing. */
const describeWaiting = (state: State, future: Future, gaps: Gap[]) =>
  describeGaps(
    future,
    gaps.filter(({ id }) => !state.slots.get(id)?.completion),
  );

export function whatIf(state: State, nodes: readonly NodeRecord[], now: number): WhatIf {
  const lost = [...new Set(nodes)].sort(byName);
  const lostIds = idsOf(lost);
  // Only one copy is in memory at a time.
  const anyway = idsOf(gapsIn(withoutLoss(state, now)));
  const future = new Future(state, now);
  future.lose(lost);
  const downAt = future.now;
  const isBraked = lost.some((node) => isLive(node) && future.state.nodes.get(node.id)?.brakedUntil !== undefined);
  // Before more time passes, in which a rollout that stays where it is could miss its deadline.
  const rollouts = rolloutsIn(state, future);
  future.waitOutHolds();

  const [caused, others]: [Gap[], Gap[]] = [[], []];
  for (const gap of gapsIn(future)) (isCausedBy(lostIds, anyway, future, gap) ? caused : others).push(gap);
  return {
    lost: namesOf(lost),
    alreadyDown: namesOf(lost.filter((node) => !isLive(node))),
    survives: caused.length === 0,
    brakeMs: isBraked ? BRAKE_MS : null,
    moves: movesIn(state, future, { lostIds, silentAt: now, downAt, isBraked }),
    notRunning: describeGaps(future, caused),
    alreadyWaiting: describeWaiting(state, future, others),
    ended: lost.flatMap((node) => globalsOn(state, node).map((service) => ({ service, node: node.name }))),
    data: unreachableData(state, lost),
    lostProxies: namesOf(lost.filter(({ id }) => hasProxy(state, id))),
    rollouts,
  };
}

/** Loses each live node in turn. */
export function criticalNodes(state: State, now: number): CriticalNodes {
  const future = withoutLoss(state, now);
  const gaps = gapsIn(future);
  const [anyway, alreadyWaiting] = [idsOf(gaps), describeWaiting(state, future, gaps)];
  const live = [...state.nodes.values()].filter(isLive).sort(byName);
  const critical = live.flatMap((node) => {
    const lostIds = idsOf([node]);
    const caused = future.rehearseLoss(node, () =>
      gapsIn(future).filter((gap) => isCausedBy(lostIds, anyway, future, gap)),
    );
    if (caused.length === 0) return [];
    const services = [...new Set(caused.map(({ service }) => service.spec.name))].sort(byText);
    const homes = distinctHomes(state, state.homesOn(node.id));
    const homesWithoutBackup = homes.filter((home) => !lastBackupOf(state, home)).length;
    return { node: node.name, services, homes: homes.length, homesWithoutBackup };
  });
  return { examined: live.length, critical, alreadyWaiting };
}

interface Loss {
  lostIds: ReadonlySet<string>;
  silentAt: number;
  downAt: number;
  isBraked: boolean;
}

/** Of the slots that have a task on a lost node, or that the brake is keeping for one. */
function movesIn(state: State, future: Future, { lostIds, silentAt, downAt, isBraked }: Loss): WhatIf["moves"] {
  const moves: WhatIf["moves"] = [];
  for (const [id, slot] of state.slots) {
    const old = slot.completion ? undefined : assignedTasks(slot).findLast(({ nodeId }) => lostIds.has(nodeId));
    const from = old?.nodeId ?? slot.hold?.nodeId;
    if (from === undefined || !lostIds.has(from)) continue;
    const task = future.state.slots.get(id)?.task;
    const [source, target] = [state.nodes.get(from), task && state.nodes.get(task.nodeId)];
    // Where only a replacement is lost, the task that it was to replace carries on.
    if (!task || task.id === slot.previous?.id || !source || !target) continue;
    const leaseEndsAt = (old && leaseEnd(state, old, downAt)) ?? fencedUntil(slot);
    const isHeld = (isBraked || slot.hold !== undefined) && task.createdAt > downAt;
    moves.push({
      service: slot.service,
      slot: slot.key,
      from: source.name,
      to: target.name,
      afterMs: Math.ceil(Math.max(task.createdAt, leaseEndsAt, downAt) - silentAt),
      delayedBy: leaseEndsAt > Math.max(task.createdAt, downAt) ? "lease" : isHeld ? "brake" : null,
    });
  }
  return moves.sort((a, b) => byText(a.service, b.service) || byText(a.slot, b.slot));
}

function globalsOn(state: State, node: NodeRecord): string[] {
  const slots = [...state.slotsOn(node.id)].filter((slot) => {
    const service = ownerOf(state, slot);
    return service && isGlobal(service.spec) && slot.task && !slot.completion;
  });
  return [...new Set(slots.map(({ service }) => service))].sort(byText);
}

function rolloutsIn(state: State, future: Future): WhatIf["rollouts"] {
  const rows = [...state.rollouts].flatMap(([service, rollout]): WhatIf["rollouts"] => {
    const later = future.state.rollouts.get(service);
    if (later && later.revision !== rollout.revision) return [{ service, outcome: "rolled-back" }];
    // A first revision that can't be placed is "updating" for as long as it waits, and is listed as waiting.
    if (rollout.state !== "updating" || rollout.revision === 1) return [];
    return [{ service, outcome: later?.state === "paused" ? "paused" : "continues" }];
  });
  return rows.sort((a, b) => byText(a.service, b.service));
}
