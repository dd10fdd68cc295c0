// A revision may be kept from some or all slots: while it waits for dependencies, has only canaries, or is paused.
// Their tasks stay as they are, and a slot that needs a new one is given the fallback.

import { isGlobal } from "../../../schemas/spec/modes.ts";
import { byText } from "../primitives/format.ts";
import type { RolloutRecord, ServiceRecord } from "../state/service-records.ts";
import type { SlotRecord } from "../state/slot-records.ts";
import type { State } from "../state/state.ts";
import { volumesOf } from "../volumes/mounts.ts";
import { homelessPathsOf } from "../volumes/search.ts";
import { isMigration, runsToCompletion } from "./completion.ts";
import { lastGoodRevision } from "./history.ts";
import { sameRules } from "./specs.ts";

type Place = Partial<Pick<SlotRecord, "key" | "run" | "task">>;
export type Gate = Pick<ServiceRecord, "gated" | "keeps">;

export const fallbackOf = (state: State, { spec, keeps }: ServiceRecord) =>
  keeps?.specHash ?? state.rollouts.get(spec.name)?.fallback;

export const isCanary = (state: State, { spec }: ServiceRecord, { key = "" }: Place) =>
  state.rollouts.get(spec.name)?.canaries?.includes(key) ?? false;

export function isHeldBack(state: State, service: ServiceRecord, slot: Place): boolean {
  const rollout = state.rollouts.get(service.spec.name);
  if (service.gated || rollout?.state === "paused") return true;
  return rollout?.canaries !== undefined && !isCanary(state, service, slot);
}

/** Such a slot waits instead: its release may be a step back, to a program that can't read what the fallback writes. */
export function fallbackWouldBeginData(state: State, service: ServiceRecord, { key, run, task }: Place): boolean {
  const specHash = service.keeps?.specHash ?? service.specHash;
  if (specHash === service.specHash || key === undefined || task || !mayWriteData(service)) return false;
  const template = state.templateOf({ specHash });
  const isNew = (volume: string) => !state.volumes.has(volume);
  return volumesOf(service, template, { key, run }).some(isNew) || homelessPathsOf(state, service, template).length > 0;
}

/** What a slot that needs a task is given. */
export function hashFor(state: State, service: ServiceRecord, slot: Place = {}): string {
  const { runs, specHash } = service;
  const run = slot.run === undefined ? runs?.at(-1) : runs?.find((one) => one.run === slot.run);
  const fallsBack = isHeldBack(state, service, slot) && !fallbackWouldBeginData(state, service, slot);
  return run?.specHash ?? (fallsBack ? fallbackOf(state, service) : undefined) ?? specHash;
}

/** Whether no task with this hash may be placed before the service's dependencies are ready. */
export const isGated = ({ gated, keeps, specHash: current }: ServiceRecord, specHash: string) =>
  gated === true && specHash === current && specHash !== keeps?.specHash;

/** A migration that has failed, or lost its node, may have done half its work or still be at it. Someone must retry it. */
export const awaitsRetry = (state: State, service: ServiceRecord) =>
  state.rollouts.get(service.spec.name)?.state === "paused" && isMigration(state, service);

/** Even a revision that hasn't proved itself may have upgraded its data. */
const mayWriteData = ({ spec }: ServiceRecord) =>
  spec.mounts?.some((mount) => mount.type !== "tmpfs" && !mount.readOnly) ?? false;

/** What the service's slots fall back to if it is revised now. */
function nextFallbackOf(state: State, old: ServiceRecord): string {
  const isUnproven = state.rollouts.get(old.spec.name)?.state === "updating";
  const good = isUnproven && !mayWriteData(old) ? lastGoodRevision(state, old.spec.name) : undefined;
  return fallbackOf(state, old) ?? good?.specHash ?? old.specHash;
}

export const isBeforeFirstStart = (old: ServiceRecord | undefined) => !old || (old.gated === true && !old.keeps);

/** The gate behind which a release puts a service that it has revised. Reconciling opens it. */
export function releaseGate(state: State, old: ServiceRecord, service: ServiceRecord): Gate {
  const specHash = runsToCompletion(state, service) ? undefined : nextFallbackOf(state, old);
  if (specHash === service.specHash && sameRules(old.spec, service.spec)) return {};
  return { gated: true, keeps: { specHash, replicas: (old.keeps ?? old.spec).replicas } };
}

/** The canaries of the service's new revision, if its policy asks for some and they would leave a slot out. */
export function chooseCanaries(
  state: State,
  old: ServiceRecord,
  service: ServiceRecord,
): Pick<RolloutRecord, "canaries" | "fallback"> {
  const { spec } = service;
  const count = spec.update?.canary ?? 0;
  const fallback = nextFallbackOf(state, old);
  if (count === 0 || fallback === service.specHash || isBeforeFirstStart(old) || runsToCompletion(state, service))
    return {};
  const keys = isGlobal(spec)
    ? [...state.slotsOf(spec.name)].flatMap(({ key, task }) => (task ? key : [])).sort(byText)
    : Array.from({ length: Math.min(count + 1, spec.replicas ?? 0) }, (_, index) => `${index + 1}`);
  return keys.length > count ? { canaries: keys.slice(0, count), fallback } : {};
}
