// What has no node once a future has been played out, and why.

import type { WhatIf } from "../../../schemas/api/what-if.ts";
import { isGlobal } from "../../../schemas/spec/modes.ts";
import { byText } from "../primitives/format.ts";
import { placementRequestOf, whyIneligible } from "../scheduler/filters.ts";
import { hashFor } from "../services/holds.ts";
import type { ServiceRecord } from "../state/service-records.ts";
import { type SlotRecord, slotId } from "../state/slot-records.ts";
import type { State } from "../state/state.ts";
import { isVacant, wantsSlot } from "../tasks/slot-owner.ts";
import { reasonOrError, whyNoNode } from "../views/explain.ts";
import { vacancyReasons } from "../views/tasks.ts";
import { homesOf } from "../volumes/homes.ts";
import type { Future } from "./future.ts";

type Row = WhatIf["notRunning"][number];

export interface Gap {
  /** The slot's id, or the service's name. */
  id: string;
  service: ServiceRecord;
  /** Absent where it is the whole service that has no node. */
  slot?: SlotRecord;
}

/** `fill` ends a job's slot so, with no node, once it has lost as many as it may. */
const hasLostItsLastTry = ({ completion }: SlotRecord) => completion?.task.nodeId === "";

/** A global service has no empty slots, and a job that is between runs has none yet. */
function hasNoNode(state: State, service: ServiceRecord): boolean {
  const { spec, skipped } = service;
  if (skipped || spec.replicas === 0 || !(isGlobal(spec) || spec.schedule)) return false;
  const slots = [...state.slotsOf(spec.name)];
  if (!spec.schedule) return !slots.some(({ task, completion }) => task ?? completion);
  if (slots.some((slot) => isVacant(service, slot) || (slot.task && !slot.completion))) return false;
  const request = placementRequestOf(state, service);
  return ![...state.nodes.values()].some((node) => whyIneligible(request, node) === undefined);
}

export function gapsIn({ state }: Future): Gap[] {
  return [...state.services].flatMap(([name, service]): Gap[] => [
    ...[...state.unsettledSlotsOf(name)]
      .filter((slot) => wantsSlot(state, service, slot) && (isVacant(service, slot) || hasLostItsLastTry(slot)))
      .map((slot) => ({ id: slotId(slot), service, slot })),
    ...(hasNoNode(state, service) ? [{ id: name, service }] : []),
  ]);
}

export const homesOfGap = (state: State, { service, slot }: Gap) =>
  homesOf(state, service, state.templateOf({ specHash: hashFor(state, service, slot) }), slot);

/** A row for the slots of a service that share a reason. Finding one asks every node, so that is done once a row. */
export function describeGaps({ state, now }: Future, gaps: readonly Gap[]): Row[] {
  const whyVacant = vacancyReasons(state, now);
  function why({ service, slot }: Gap): string {
    if (slot) return slot.completion?.reason ?? whyVacant(service, slot);
    const subject = service.spec.schedule ? "its next run has no node" : "it runs nowhere";
    return `${subject}: ${whyNoNode(placementRequestOf(state, service))}`;
  }
  const rows = new Map<string, Row>();
  for (const gap of gaps) {
    const { slot } = gap;
    const service = gap.service.spec.name;
    const outcome = slot?.completion ? "fails" : "waits";
    const key = slot ? [service, outcome, slot.run, homesOfGap(state, gap)[0]?.name].join("/") : service;
    const row = rows.get(key) ?? { service, slots: [], outcome, reason: reasonOrError(state, service, () => why(gap)) };
    rows.set(key, row);
    if (slot) row.slots.push(slot.key);
  }
  for (const { slots } of rows.values()) slots.sort(byText);
  return [...rows.values()].sort((a, b) => byText(a.service, b.service) || byText(a.slots[0] ?? "", b.slots[0] ?? ""));
}
