import type { Volume, VolumeRelease } from "../../../schemas/api/volume.ts";
import { RequestError } from "../../common/request-error.ts";
import { byText, timestamp } from "../../core/primitives/format.ts";
import { assignedTasks } from "../../core/state/records.ts";
import { releaseHome, servicesMounting, setHome, volumesOf } from "../../core/volumes/homes.ts";
import { type Context, findNode } from "./context.ts";

export const volumeOperations = {
  listVolumes({ state }: Context): Volume[] {
    const mounters = servicesMounting(state);
    return [...state.volumes.values()]
      .map(({ name, nodeName, createdAt }) => ({
        name,
        node: nodeName,
        services: [...mounters.get(name)].sort(byText),
        createdAt: timestamp(createdAt),
      }))
      .sort((a, b) => byText(a.name, b.name));
  },

  releaseVolume({ state, now }: Context, { name, to }: { name: string } & VolumeRelease) {
    const home = state.volumes.get(name);
    if (!home) throw new RequestError("not_found", `there is no volume ${name} in cluster ${state.cluster.name}`);
    const destination = to === undefined ? undefined : findNode(state, to);
    for (const slot of state.slotsOn(home.nodeId)) {
      const service = state.services.get(slot.service);
      if (
        service &&
        !slot.completion &&
        assignedTasks(slot).some((task) => volumesOf(service, state.templateOf(task), slot).includes(name))
      ) {
        const remedy = `drain ${home.nodeName}, or scale the service to 0, first`;
        throw new RequestError("conflict", `volume ${name} is in use by ${slot.service}.${slot.key}: ${remedy}`);
      }
    }
    releaseHome(state, home);
    if (destination) setHome(state, name, destination, now);
  },
};
