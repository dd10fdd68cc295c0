import type { Volume, VolumeRelease } from "../../../schemas/volume.ts";
import { releaseHome, setHome, volumesOf } from "../../core/homes.ts";
import { assignedTasks } from "../../core/records.ts";
import { byText, timestamp } from "../../core/views/order.ts";
import { Refusal } from "../../refusal.ts";
import { type Context, findNode } from "./context.ts";

export const volumeOperations = {
  listVolumes({ state }: Context): Volume[] {
    const mounts = [...state.services.values()]
      .map((service) => ({ service: service.spec.name, volumes: volumesOf(service, state.templateOf(service)) }))
      .sort((a, b) => byText(a.service, b.service));
    return [...state.volumes.values()]
      .map(({ name, nodeName, createdAt }) => ({
        name,
        node: nodeName,
        services: mounts.filter(({ volumes }) => volumes.includes(name)).map(({ service }) => service),
        createdAt: timestamp(createdAt),
      }))
      .sort((a, b) => byText(a.name, b.name));
  },

  releaseVolume({ state, now }: Context, { name, to }: { name: string } & VolumeRelease) {
    const home = state.volumes.get(name);
    if (!home) throw new Refusal("not_found", `there is no volume ${name} in cluster ${state.cluster.name}`);
    const destination = to === undefined ? undefined : findNode(state, to);
    for (const slot of state.slotsOn(home.nodeId)) {
      const service = state.services.get(slot.service);
      if (service && assignedTasks(slot).some((task) => volumesOf(service, state.templateOf(task)).includes(name))) {
        const remedy = `drain ${home.nodeName}, or scale the service to 0, first`;
        throw new Refusal("conflict", `volume ${name} is in use by ${slot.service}.${slot.key}: ${remedy}`);
      }
    }
    releaseHome(state, home);
    if (destination) setHome(state, name, destination, now);
  },
};
