// One writer at a time. A slot waits for its own last task anyway; these are the writers that it wouldn't know of.

import { normalPath } from "../../../schemas/primitives/paths.ts";
import type { Mount, Template } from "../../../schemas/protocol/template.ts";
import type { ServiceSpec } from "../../../schemas/spec/service-spec.ts";
import { same } from "../primitives/hash.ts";
import type { ServiceRecord } from "../state/service-records.ts";
import { isStopping, type RetiredTask, type SlotRecord } from "../state/slot-records.ts";
import type { State } from "../state/state.ts";
import { ownerOf } from "../tasks/slot-owner.ts";
import { homesOf } from "./homes.ts";
import { exclusiveMountsOf, isShared, isSingle } from "./mounts.ts";

const isSameData = (one: Mount, other: Mount) =>
  one.type === other.type && normalPath(one.source ?? "") === normalPath(other.source ?? "");

const writesTo = ({ mounts = [] }: Template, mount: Mount) =>
  mounts.some((one) => !one.readOnly && isSameData(one, mount));

/** A slot that nothing wants any more, and whose task still writes where a single replica is to: as after a renaming. */
export function stoppingWriterOf(state: State, service: ServiceRecord, template: Template): SlotRecord | undefined {
  if (!isSingle(service) || state.stoppingSlots.size === 0) return undefined;
  const home = homesOf(state, service, template)[0]?.nodeId;
  for (const mount of exclusiveMountsOf(service, template)) {
    const onlyOn = isShared(service, mount) ? undefined : home;
    const isWriting = (task: RetiredTask) =>
      isStopping(task) &&
      !task.standby &&
      task.nodeId === (onlyOn ?? task.nodeId) &&
      writesTo(state.templateOf(task), mount);
    for (const slot of onlyOn === undefined ? state.stoppingSlots : state.slotsOn(onlyOn)) {
      if (slot.retired.some(isWriting) && !ownerOf(state, slot)) return slot;
    }
  }
  return undefined;
}

/** The data that a new single replica would write just as an old one does: it is that service under another name. */
export function dataOfRenamed(old: ServiceRecord, spec: ServiceSpec): string | undefined {
  const program = ({ mode, replicas = 1, image, command, entrypoint }: ServiceSpec) => [
    mode,
    replicas,
    image,
    command,
    entrypoint,
  ];
  if (!isSingle(old) || !same(program(old.spec), program(spec))) return undefined;
  return exclusiveMountsOf(old, old.spec).find((mount) =>
    spec.mounts?.some((one: Mount) => !one.readOnly && one.target === mount.target && isSameData(one, mount)),
  )?.source;
}
