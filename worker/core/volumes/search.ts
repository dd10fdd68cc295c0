// Data may be on a node before Muster has given it a home. So the nodes are asked, before a task could start without it.

import { overlaps } from "../../../schemas/primitives/paths.ts";
import type { Lookup } from "../../../schemas/protocol/sync.ts";
import { MAX_LOOKUPS } from "../../../schemas/protocol/sync.ts";
import type { Template } from "../../../schemas/protocol/template.ts";
import { brokenConstraint } from "../nodes/constraints.ts";
import { someOf } from "../primitives/format.ts";
import { same } from "../primitives/hash.ts";
import type { NodeRecord } from "../state/node-records.ts";
import { isLive } from "../state/node-records.ts";
import type { ServiceRecord } from "../state/service-records.ts";
import type { SlotRecord } from "../state/slot-records.ts";
import { assignedTasks } from "../state/slot-records.ts";
import type { State } from "../state/state.ts";
import { areOnOneNode, bindHomeName, overlappedHomesOf, setBindHome, setVolumeHome } from "./homes.ts";
import { externalVolumesOf, isSingle, volumesOf, writablePathsOf } from "./mounts.ts";
import { staleCopyAt } from "./stale-copies.ts";

type Target = Omit<Lookup, "id">;

export const isAsked = (service: ServiceRecord, node: NodeRecord) =>
  node.host?.features.includes("lookups") === true && brokenConstraint(service, node) === undefined;

export const lookupsFor = (state: State, node: NodeRecord): Lookup[] =>
  [...state.searches]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([name, { lookups }]) => {
      const service = state.services.get(name);
      return service && isAsked(service, node) ? lookups : [];
    })
    .slice(0, MAX_LOOKUPS);

export interface Result {
  /** The nodes that have the data. */
  holders: NodeRecord[];
  /** Live nodes that have yet to answer. */
  awaited: NodeRecord[];
  /** Nodes that might have it, but are down or can't tell. */
  unknown: NodeRecord[];
  isSpecial: boolean;
}

export function resultOf(state: State, service: ServiceRecord, { id, source }: Lookup): Result {
  const result: Result = { holders: [], awaited: [], unknown: [], isSpecial: false };
  for (const node of state.nodes.values()) {
    if (node.status === "left" || (node.host && brokenConstraint(service, node))) continue;
    if (node.host?.runtimes.every(({ name }) => name !== "docker")) continue;
    if (service.releasedFrom?.[source] === node.id || staleCopyAt(state, node.name, source)) continue;
    const canAnswer = isLive(node) && (!node.host || isAsked(service, node));
    const finding = canAnswer ? state.reports.get(node.id)?.findings?.[id] : "unknown";
    if (finding === undefined) result.awaited.push(node);
    if (finding === "data") result.holders.push(node);
    if (finding === "unknown") result.unknown.push(node);
    if (finding === "special") result.isSpecial = true;
  }
  return result;
}

export const homelessPathsOf = (state: State, service: ServiceRecord, template: Pick<Template, "mounts">) =>
  writablePathsOf(service, template).filter((path) => !state.volumes.has(bindHomeName(service.spec.name, path)));

/** A path that overlaps a home in its stack goes there, whatever other nodes have. */
function followsAHome(state: State, service: ServiceRecord, path: string): boolean {
  const homes = overlappedHomesOf(state, service, service.spec);
  return areOnOneNode(homes) && homes.some(({ bind }) => bind && overlaps(bind.path, path));
}

function targetsOf(state: State, service: ServiceRecord): Target[] {
  const { spec } = service;
  if (!spec.mounts || spec.replicas === 0) return [];
  const hasExternal = spec.mounts.some((mount) => mount.type === "volume" && mount.external);
  const slots = hasExternal ? [undefined, ...state.slotsOf(spec.name)] : [];
  const volumes = new Set(slots.flatMap((slot) => externalVolumesOf(service, slot)));
  const paths = homelessPathsOf(state, service, spec).filter((path) => !followsAHome(state, service, path));
  return [
    ...[...volumes].flatMap((source) => (state.volumes.has(source) ? [] : { type: "volume" as const, source })),
    ...paths.map((source) => ({ type: "bind" as const, source })),
  ];
}

/** Starts, follows and ends the search for a service's data. What exactly one node has gets its home there. */
export function reviewSearch(state: State, name: string, now: number): void {
  const [service, old] = [state.services.get(name), state.searches.get(name)];
  if (service) settleWhereItRuns(state, service, now);
  const lookups = (service ? targetsOf(state, service) : []).map(
    (target) =>
      old?.lookups.find(({ type, source }) => type === target.type && source === target.source) ?? {
        id: state.drawId(),
        ...target,
      },
  );
  const search = service && lookups.length > 0 ? { rulesVersion: service.rulesVersion, lookups } : undefined;
  if (!same(search, old)) state.putSearch(name, search);
  if (!service || !search) return;

  for (const lookup of lookups) conclude(state, service, lookup, now);
  // It goes first, so that those which follow its home needn't move.
  for (const { spec } of [service, ...state.bindersAround(service)]) state.dirty.services.add(spec.name);
}

function conclude(state: State, service: ServiceRecord, lookup: Lookup, now: number): void {
  const { type, source } = lookup;
  const { name, stack } = service.spec;
  const result = resultOf(state, service, lookup);
  const { holders, awaited, unknown, isSpecial } = result;
  const [holder] = holders;
  if (isSpecial) {
    const current = state.services.get(name) ?? service;
    state.putService(name, { ...current, specialFiles: [...(current.specialFiles ?? []), source] });
  } else if (holder && holders.length === 1 && awaited.length === 0) {
    const why = `its files were found there${describeUnknown(result)}`;
    if (type === "bind") setBindHome(state, { path: source, service: name, stack }, holder, now, why);
    // An empty volume counts as found, so this one may be only a stand-in for the one that couldn't be seen.
    else if (unknown.length === 0) setVolumeHome(state, source, holder, now, "it was found there");
  }
}

/** A service that has been scaled down to one replica has been writing where that runs. */
function settleWhereItRuns(state: State, service: ServiceRecord, now: number): void {
  if (!isSingle(service) || !service.spec.mounts) return;
  for (const slot of state.slotsOf(service.spec.name)) {
    for (const task of slot.completion ? [] : assignedTasks(slot).reverse()) {
      const node = state.nodes.get(task.nodeId);
      if (node) settleHomes(state, service, state.templateOf(task), slot, node, now, "its task runs there");
    }
  }
}

/** Data that has no home yet gets one on the node that is about to use it. */
export function settleHomes(
  state: State,
  service: ServiceRecord,
  template: Template,
  slot: Pick<SlotRecord, "key" | "run">,
  node: NodeRecord,
  now: number,
  why?: string,
): void {
  const { name, stack } = service.spec;
  for (const volume of volumesOf(service, template, slot)) {
    if (!state.volumes.has(volume)) setVolumeHome(state, volume, node, now);
  }
  for (const path of homelessPathsOf(state, service, template)) {
    setBindHome(state, { path, service: name, stack }, node, now, why ?? whyChosen(state, service, path));
  }
}

export const namesOf = (nodes: readonly NodeRecord[]) => someOf(nodes.map(({ name }) => name));

export function describeUnknown({ unknown }: Result): string {
  const why = (node: NodeRecord) => {
    if (!isLive(node)) return "is down";
    return node.host?.features.includes("lookups") ? "couldn't look" : "needs a newer agent to look";
  };
  return unknown.length > 0 ? ` (${someOf(unknown.map((node) => `${node.name} ${why(node)}`))})` : "";
}

function whyChosen(state: State, service: ServiceRecord, path: string): string {
  const lookup = state.searches.get(service.spec.name)?.lookups.find(({ source }) => source === path);
  if (!lookup) return "the stack's other data is there";
  const result = resultOf(state, service, lookup);
  const released = state.nodes.get(service.releasedFrom?.[path] ?? "");
  const found =
    result.holders.length > 0 ? `${namesOf(result.holders)} each have files there` : "it found no files there";
  return `Muster chose it, as ${found}${describeUnknown(result)}${released ? `, and it was released from ${released.name}` : ""}`;
}
