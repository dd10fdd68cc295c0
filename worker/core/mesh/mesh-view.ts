import type { NetworkSection } from "../../../schemas/protocol/mesh.ts";
import { Groups } from "../primitives/groups.ts";
import { canonical, hash } from "../primitives/hash.ts";
import { allTasks } from "../state/records.ts";
import type { State } from "../state/state.ts";
import { Endpoints } from "./endpoints.ts";
import { Peers } from "./peers.ts";
import { ServiceCatalog } from "./service-catalog.ts";
import { isMeshOn, subnetOf } from "./subnets.ts";

const meshViews = new WeakMap<State, MeshView>();

/** Undefined while the network is off, and after `discardMeshView`. */
export const meshViewOf = (state: State) => meshViews.get(state);

/** For one that may be half made. The next review makes it anew. */
export const discardMeshView = (state: State) => void meshViews.delete(state);

/** Follows what the journal holds, and notes there which nodes may have news of it. */
export function reviewMeshView(state: State, now: number): void {
  const { journal } = state;
  const known = meshViews.get(state);
  if (!isMeshOn(state)) {
    meshViews.delete(state);
  } else if (known) {
    known.review([...journal.touchedNodes, ...(journal.rows.get("reports")?.keys() ?? [])], now);
  } else {
    const meshView = new MeshView(state);
    meshViews.set(state, meshView);
    meshView.review(state.nodes.keys(), now);
  }
}

/**
 * What each node is told of the network. It is worked out from the state, and never stored. A node hears of
 * a service's addresses only if one of its tasks is that service's neighbour, or has asked for it by name.
 */
export class MeshView {
  readonly peers = new Peers();
  readonly #endpoints = new Endpoints();
  readonly #listeners = new Groups<string>();
  readonly #wants = new Map<string, ReadonlySet<string>>();
  readonly #hashes = new Map<string, string>();
  #catalog: ServiceCatalog;

  constructor(private readonly state: State) {
    this.#catalog = new ServiceCatalog(state);
  }

  review(changedNodes: Iterable<string>, now: number): void {
    const { state } = this;
    const catalog = state.journal.rows.has("services") ? new ServiceCatalog(state) : this.#catalog;
    const changedServices = new Set<string>();
    const nodeIds = new Set(changedNodes);
    for (const nodeId of nodeIds) {
      if (this.peers.review(state, nodeId)) state.journal.concernsAll = true;
      for (const service of this.#endpoints.review(state, nodeId, now)) changedServices.add(service);
    }
    if (catalog.text !== this.#catalog.text) for (const nodeId of state.nodes.keys()) nodeIds.add(nodeId);
    this.#catalog = catalog;
    for (const nodeId of nodeIds) {
      this.#reviewWants(nodeId);
      this.#outdate(nodeId);
    }
    for (const service of changedServices) for (const nodeId of this.#listeners.get(service)) this.#outdate(nodeId);
  }

  /** Undefined for a node that has no subnet. */
  hashFor(nodeId: string): string | undefined {
    return this.#hashes.get(nodeId) ?? this.sectionFor(nodeId)?.hash;
  }

  sectionFor(nodeId: string): NetworkSection | undefined {
    const { state } = this;
    const node = state.nodes.get(nodeId);
    const subnet = node && subnetOf(state, node);
    if (subnet === undefined) return undefined;
    const wants = this.#wants.get(nodeId) ?? new Set();
    const residents = this.#residentsOf(nodeId);
    const services = [...new Set([...residents, ...wants])].sort().flatMap((name) => {
      const entry = this.#catalog.entries.get(name);
      return entry
        ? { ...entry, addresses: wants.has(name) ? this.#endpoints.addressesFor(name, nodeId) : undefined }
        : [];
    });
    const asked = Object.fromEntries(this.#askedBy(nodeId).map((name) => [name, this.#catalog.named(name)]));
    const mesh = {
      range: state.cluster.settings.networkRange,
      subnet,
      stacks: residents.length > 0 ? this.#catalog.stacks : [],
      services,
      asked,
    };
    const section = { hash: hash(canonical(mesh)), mesh };
    this.#hashes.set(nodeId, section.hash);
    return section;
  }

  #outdate(nodeId: string): void {
    this.#hashes.delete(nodeId);
    this.state.journal.listeners.add(nodeId);
  }

  #reviewWants(nodeId: string): void {
    for (const service of this.#wants.get(nodeId) ?? []) this.#listeners.delete(service, nodeId);
    const wants = new Set([
      ...this.#catalog.neighboursOf(this.#residentsOf(nodeId)),
      ...this.#askedBy(nodeId).flatMap((name) => this.#catalog.named(name)),
    ]);
    for (const service of wants) this.#listeners.add(service, nodeId);
    if (wants.size > 0) this.#wants.set(nodeId, wants);
    else this.#wants.delete(nodeId);
  }

  /** The services that have a task there which looks names up through the agent. */
  #residentsOf(nodeId: string): string[] {
    const { state } = this;
    return [...state.slotsOn(nodeId)].flatMap((slot) =>
      allTasks(slot).some((task) => task.nodeId === nodeId && state.templateOf(task).mesh) ? slot.service : [],
    );
  }

  #askedBy(nodeId: string): readonly string[] {
    return this.state.nodes.get(nodeId)?.host?.mesh?.asked ?? [];
  }
}
