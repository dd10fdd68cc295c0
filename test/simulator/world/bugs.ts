// Makes the production code throw for one service, as a bug in it would. The source has no switch for this.
import { SlotEditor } from "../../../worker/core/tasks/slot-editor.ts";
import { InjectedFault } from "./database.ts";

/** By cluster id, the services whose slots can't be saved. Worlds share this module, and ids tell them apart. */
const broken = new Map<string, Set<string>>();

export class InjectedBug extends InjectedFault {}

const { save } = SlotEditor.prototype;

// It throws after the write, so that there is something to undo.
SlotEditor.prototype.save = function (this: SlotEditor) {
  save.call(this);
  if (broken.get(this.state.cluster.id)?.has(this.slot.service)) throw new InjectedBug("a planted bug threw");
};

/** Add a service to this, and all that touches its slots throws. */
export function brokenServicesOf(clusterId: string): Set<string> {
  const services = new Set<string>();
  broken.set(clusterId, services);
  return services;
}
