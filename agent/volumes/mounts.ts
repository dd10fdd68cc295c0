import { posix } from "node:path";
import type { Mount } from "../../schemas/protocol/template.ts";
import type { Launch } from "../runtimes/runtime.ts";
import type { VolumeRecord } from "../storage/state-files.ts";

export const normalTarget = (path: string) => posix.resolve("/", path);

export const isAnonymous = ({ type, source }: Mount) => type === "volume" && source === undefined;

export const mountAt = ({ template }: Launch, target: string) =>
  template.mounts?.find((mount) => normalTarget(mount.target) === target);

/** A launch's mounts, with an anonymous volume at each path that its image declares and nothing else covers. */
export function withImageVolumes(launch: Launch, declared: string[]): Mount[] {
  const { mounts = [], mountAliases = [] } = launch.template;
  const covered = new Set(
    [...mounts, ...mountAliases, ...(launch.files ?? [])].map(({ target }) => normalTarget(target)),
  );
  const targets = [...new Set(declared.map(normalTarget))].filter((target) => !covered.has(target));
  return [...mounts, ...targets.map((target) => ({ type: "volume" as const, target }))];
}

/** What a launch says of its anonymous volume at a target. */
export function traitsOf(launch: Launch, target: string): Pick<VolumeRecord, "serviceId" | "driver" | "scratch"> {
  const { driver = "local", driverOptions = {} } = mountAt(launch, target) ?? {};
  const options = Object.entries(driverOptions).sort();
  return {
    serviceId: launch.serviceId,
    driver: driver === "local" && options.length === 0 ? undefined : JSON.stringify([driver, options]),
    scratch: launch.template.job || launch.scratch?.map(normalTarget).includes(target) || undefined,
  };
}
