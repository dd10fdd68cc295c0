import type { Template } from "../../../schemas/protocol/template.ts";
import { isGlobal, placeOf } from "../../../schemas/spec/modes.ts";
import { expand, placeholdersIn } from "../../../schemas/spec/placeholders.ts";
import { Groups } from "../primitives/groups.ts";
import type { NodeRecord, ServiceRecord, SlotRecord, VolumeRecord } from "../state/records.ts";
import type { State } from "../state/state.ts";

type Mount = NonNullable<Template["mounts"]>[number];

/** Another driver, or the local one mounting a file server, gives every node the same data. */
const isLocal = ({ driver = "local", driverOptions }: Mount) =>
  driver === "local" && !/^(?:nfs|cifs|smb)/.test(driverOptions?.type ?? "");

/**
 * The volumes that tie a slot to a node; without a slot, those that tie every slot. A global service
 * has its own on each node, and so does a volume that is named after its node or its task.
 */
export function volumesOf(
  { spec }: ServiceRecord,
  template: Template,
  slot?: Pick<SlotRecord, "key" | "run">,
): string[] {
  if (isGlobal(spec) || !template.mounts) return [];
  const known: Record<string, string | undefined> = {
    "Service.Name": spec.name,
    "Task.Slot": slot && placeOf(slot.key, slot.run),
  };
  return template.mounts.flatMap((mount) => {
    const { type, source } = mount;
    if (type !== "volume" || !source || !isLocal(mount)) return [];
    return placeholdersIn(source).every((name) => known[name]) ? expand(source, (name) => known[name] ?? "") : [];
  });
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

/** By volume, the services that mount it. */
export function servicesMounting(state: State): Groups<string> {
  const mounters = new Groups<string>();
  for (const service of state.services.values()) {
    const template = state.templateOf(service);
    for (const slot of template.mounts ? [undefined, ...state.slotsOf(service.spec.name)] : []) {
      for (const volume of volumesOf(service, template, slot)) mounters.add(volume, service.spec.name);
    }
  }
  return mounters;
}
