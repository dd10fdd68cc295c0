import type { Template } from "../../schemas/template.ts";
import type { NodeRecord, ServiceRecord, VolumeRecord } from "./records.ts";
import type { State } from "./state.ts";

/** The volumes that tie this service to a node. A global service has its own on each, so none do. */
export function volumesOf(service: ServiceRecord, template: Template): string[] {
  if (service.spec.mode === "global") return [];
  return (template.mounts ?? []).flatMap(({ type, source }) => (type === "volume" && source ? [source] : []));
}

export const homesOf = (state: State, volumes: readonly string[]): VolumeRecord[] =>
  volumes.flatMap((name) => state.volumes.get(name) ?? []);

/** A volume's first use gives it its home. */
export function settleVolumes(state: State, volumes: readonly string[], node: NodeRecord, now: number): void {
  for (const name of volumes) if (!state.volumes.has(name)) setHome(state, name, node, now);
}

export function setHome(state: State, name: string, node: NodeRecord, now: number): void {
  state.putVolume(name, { name, nodeId: node.id, nodeName: node.name, createdAt: now });
  state.journal.log({ type: "volume.placed", node: node.name, message: `volume ${name} has its home on ${node.name}` });
}

export function releaseHome(state: State, { name, nodeName }: VolumeRecord): void {
  state.putVolume(name, undefined);
  const message = `volume ${name} was released from ${nodeName}, where its data stays`;
  state.journal.log({ type: "volume.released", node: nodeName, message });
}
