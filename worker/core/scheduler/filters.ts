import { formatBytes } from "../../../schemas/primitives/bytes.ts";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { withoutVariant } from "../../../schemas/primitives/stored-image.ts";
import { MESH_TASKS_PER_NODE } from "../../../schemas/protocol/mesh.ts";
import type { Template } from "../../../schemas/protocol/template.ts";
import { featuresOf } from "../../../schemas/protocol/template.ts";
import { isGlobal } from "../../../schemas/spec/modes.ts";
import { findImage } from "../images/lookup.ts";
import { whyNotIsolating } from "../mesh/isolation.ts";
import { isMeshOn, whyOffMesh } from "../mesh/subnets.ts";
import { brokenConstraint } from "../nodes/constraints.ts";
import { whyUnusable } from "../nodes/node-status.ts";
import { unmetDependency } from "../services/dependencies.ts";
import { awaitsRetry, hashFor, isGated } from "../services/holds.ts";
import type { NodeRecord } from "../state/node-records.ts";
import { whyUnenforced } from "../state/node-records.ts";
import type { ServiceRecord } from "../state/service-records.ts";
import type { SlotRecord } from "../state/slot-records.ts";
import type { State } from "../state/state.ts";
import { toMilliCpus, type Usage, usageOf } from "../state/usage.ts";
import type { DataRule } from "../volumes/data-rule.ts";
import { dataRuleOf } from "../volumes/data-rule.ts";
import { whyVolumeHeld } from "../volumes/holds.ts";
import { describeHome, homesOf } from "../volumes/homes.ts";
import { staleCopyFor } from "../volumes/stale-copies.ts";
import { hasRoomForDynamicPorts, holderOf } from "./ports.ts";

/** What a task of a service asks of a node. */
export interface PlacementRequest {
  state: State;
  service: ServiceRecord;
  specHash: string;
  template: Template;
  features: readonly string[];
  data: DataRule;
  /** It is to run beside the slot's current task, and so can't count on that one's room. */
  beside?: boolean;
}

export function placementRequestOf(
  state: State,
  service: ServiceRecord,
  specHash = hashFor(state, service),
): PlacementRequest {
  const template = state.templateOf({ specHash });
  return {
    state,
    service,
    specHash,
    template,
    features: featuresOf(template),
    data: dataRuleOf(state, service, template),
  };
}

/** A rule and its explanation in one, so that `explain` can't drift from the scheduler. */
type Filter = (
  request: PlacementRequest,
  node: NodeRecord,
  usage: Usage,
  slot: SlotRecord | undefined,
) => string | undefined;

const isUsable: Filter = ({ template }, node) => whyUnusable(node, template.runtime);

const isNotGated: Filter = ({ state, service, specHash }) =>
  isGated(service, specHash) ? (unmetDependency(state, service)?.reason ?? "waiting for its dependencies") : undefined;

const needsNoRetry: Filter = ({ state, service }) =>
  awaitsRetry(state, service)
    ? "it is a migration that has failed, and runs again when its file is applied again"
    : undefined;

const isNotDraining: Filter = (_, node) => (node.availability === "drain" ? "the node is drained" : undefined);

const isNotPaused: Filter = (_, node) => (node.availability === "pause" ? "the node is paused" : undefined);

const isSteady: Filter = ({ state, service }, node) =>
  node.steadyAt === undefined || isGlobal(service.spec)
    ? undefined
    : `the node has been flapping, and must stay up until ${state.wallClock.timestamp(node.steadyAt)}`;

/** A replica that fails there would move on, but by then its data might have got a home. */
const hasDiskSpace: Filter = ({ service, template }, node) =>
  !isGlobal(service.spec) && node.host?.runtimes.some(({ name, diskIsFull }) => diskIsFull && name === template.runtime)
    ? "its disk is full"
    : undefined;

const hasFeatures: Filter = ({ features }, node) => {
  const missing = features.find((feature) => !node.host?.features.includes(feature));
  if (missing === "isolated") return whyUnenforced(node);
  return missing === undefined ? undefined : `its agent doesn't support ${missing}: upgrade it`;
};

const fitsImage: Filter = ({ state, template }, { host }) => {
  const platforms = template.storedImage ? findImage(state, template.image ?? "")?.platforms : undefined;
  if (!platforms || !host) return undefined;
  const own = `${host.platform.os}/${host.platform.arch}`;
  if (platforms.map(withoutVariant).includes(own)) return undefined;
  return `it is ${own}, and the image was built for ${platforms.join(", ")}: apply again, or push a build for it`;
};

const isOnMesh: Filter = ({ state, template }, node, usage) => {
  if (!isMeshOn(state)) return undefined;
  const whyNoNames = template.clusterDns ? whyOffMesh(state, node) : undefined;
  if (!template.mesh) return whyNoNames && `it can't answer the task's names: ${whyNoNames}`;
  const isFull = usage.slots >= MESH_TASKS_PER_NODE;
  const why = whyOffMesh(state, node) ?? (isFull ? `its subnet holds only ${MESH_TASKS_PER_NODE} tasks` : undefined);
  return why ? `it can't give the task an address: ${why}` : whyNotIsolating(state, node);
};

const meetsConstraints: Filter = ({ service }, node) => brokenConstraint(service, node);

const isHome: Filter = ({ state, service, template }, node, _, slot) => {
  const home = homesOf(state, service, template, slot).find(({ nodeId }) => nodeId !== node.id);
  if (!home) return undefined;
  if (state.nodes.has(home.nodeId)) return `${describeHome(home)} has its home on ${home.nodeName}`;
  return `${describeHome(home)} had its home on an earlier node named ${home.nodeName}: see "muster volume release"`;
};

const isNotHeld: Filter = ({ state, service, template }, node, _, slot) =>
  whyVolumeHeld(state, { service, template, slot }, node.id);

const hasNoStaleCopy: Filter = ({ state, service, template }, node, _, slot) => {
  const copy = staleCopyFor(state, service, template, node.name, slot);
  return copy && `its copy of ${copy.source} is stale, since ${copy.why}`;
};

const mayHaveData: Filter = ({ data: { wait, among } }, node) =>
  wait ??
  (among && !among.nodeIds.has(node.id) ? `other nodes have files in ${among.path}, and it has none` : undefined);

const hasCpus: Filter = ({ template }, node, usage) => {
  const wanted = toMilliCpus(template.reservations?.cpus);
  const free = Math.max(0, toMilliCpus(node.host?.capacity.cpus) - usage.milliCpus);
  return wanted <= free ? undefined : `not enough CPU: it reserves ${wanted / 1_000}, and ${free / 1_000} is free`;
};

/** The engine refuses such a container. */
const hasCoresForLimit: Filter = ({ template }, node) => {
  const [limit, cores] = [template.limits?.cpus ?? 0, node.host?.capacity.cpus ?? 0];
  return limit <= cores ? undefined : `not enough CPU: its limit is ${limit}, and the node has ${cores}`;
};

const hasMemory: Filter = ({ template }, node, usage) => {
  const wanted = template.reservations?.memoryBytes ?? 0;
  const free = Math.max(0, (node.host?.capacity.memoryBytes ?? 0) - usage.memoryBytes);
  return wanted <= free
    ? undefined
    : `not enough memory: it reserves ${formatBytes(wanted)}, and ${formatBytes(free)} is free`;
};

const hasFreePorts: Filter = ({ template }, _, usage) => {
  for (const port of template.ports ?? []) {
    const holder = port.published === undefined ? undefined : holderOf(usage, port.published, port);
    if (holder) return `port ${port.published}/${port.protocol} is held by service ${holder.service}`;
  }
  return hasRoomForDynamicPorts(usage, template) ? undefined : "no dynamic port is free";
};

const hasRoomForReplica: Filter = ({ service: { spec } }, _, usage) => {
  if (usage.slots >= LIMITS.tasksPerNode) return `the node has ${LIMITS.tasksPerNode} tasks, which is the limit`;
  return (usage.replicas.get(spec.name) ?? 0) < (spec.maxReplicasPerNode ?? Infinity)
    ? undefined
    : `the node has the most replicas allowed, ${spec.maxReplicasPerNode}`;
};

const FOR_NEW_SLOT = [
  needsNoRetry,
  isUsable,
  isNotHeld,
  isNotDraining,
  isNotPaused,
  hasDiskSpace,
  hasFeatures,
  fitsImage,
  isOnMesh,
  meetsConstraints,
  isNotGated,
  isHome,
  hasNoStaleCopy,
  mayHaveData,
  hasCpus,
  hasCoresForLimit,
  hasMemory,
  hasFreePorts,
  hasRoomForReplica,
  isSteady,
];

/** A paused or flapping node takes no new slots, but keeps those that it has. */
const FOR_REPLACEMENT = FOR_NEW_SLOT.filter((filter) => filter !== isNotPaused && filter !== isSteady);

/** A container that exists has its address, its files, its limit and its data, even if its agent has only just started. */
const FOR_ADOPTION = FOR_REPLACEMENT.filter(
  (filter) => ![needsNoRetry, isOnMesh, hasDiskSpace, hasCoresForLimit, mayHaveData].includes(filter),
);

/** A one-off task publishes no port, is no replica, and reserves nothing. It may be what mends a waiting service. */
const FOR_ONE_OFF = [
  isUsable,
  isNotDraining,
  hasDiskSpace,
  hasFeatures,
  fitsImage,
  isOnMesh,
  meetsConstraints,
  isHome,
  isNotHeld,
  hasNoStaleCopy,
  mayHaveData,
  hasCoresForLimit,
];

/** For a task whose data is about to be brought to the node. */
const FOR_NEW_HOME = FOR_NEW_SLOT.filter(
  (filter) => ![isNotGated, needsNoRetry, isNotHeld, isHome, hasNoStaleCopy, mayHaveData].includes(filter),
);

/** The node's usage as a slot's next task will find it: its earlier ones stop first. */
export function usageFor(state: State, nodeId: string, slot: SlotRecord | undefined): Usage {
  const slots = state.slotsOn(nodeId);
  if (!slot || !slots.has(slot)) return state.usageOn(nodeId);
  const others = [...slots].filter((other) => other !== slot);
  return usageOf(state, nodeId, others);
}

/** What the filters judge a node by, and so what the task's ports must be picked from. */
export function usageSeenBy({ state, beside }: PlacementRequest, nodeId: string, slot: SlotRecord | undefined): Usage {
  const alone = usageFor(state, nodeId, slot);
  return beside ? { ...state.usageOn(nodeId), replicas: alone.replicas, slots: alone.slots } : alone;
}

function firstRejection(
  filters: Filter[],
  request: PlacementRequest,
  node: NodeRecord,
  slot?: SlotRecord,
  usage = usageSeenBy(request, node.id, slot),
): string | undefined {
  for (const filter of filters) {
    const reason = filter(request, node, usage, slot);
    if (reason !== undefined) return reason;
  }
  return undefined;
}

/** Why a new task can't go to this node, if it can't. */
export function whyIneligible(request: PlacementRequest, node: NodeRecord, slot?: SlotRecord): string | undefined {
  const filters = slot?.task?.nodeId === node.id ? FOR_REPLACEMENT : FOR_NEW_SLOT;
  // The agent couldn't tell the two apart, so the old one would never be seen to stop.
  const twin = slot?.retired.some(({ nodeId, specHash }) => nodeId === node.id && specHash === request.specHash);
  return firstRejection(filters, request, node, slot) ?? (twin ? "the slot's last task is still stopping" : undefined);
}

/** Why a container that is already on this node can't be kept, if it can't. */
export const whyNotAdoptable = (request: PlacementRequest, node: NodeRecord, slot?: SlotRecord) =>
  firstRejection(FOR_ADOPTION, request, node, slot);

export const whyNoOneOff = (request: PlacementRequest, node: NodeRecord) => firstRejection(FOR_ONE_OFF, request, node);

/** @param usage With that of the others that would come along. */
export const whyNotAtNewHome = (request: PlacementRequest, node: NodeRecord, usage: Usage) =>
  firstRejection(FOR_NEW_HOME, request, node, undefined, usage);
