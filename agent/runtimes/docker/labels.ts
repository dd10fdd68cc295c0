// Labels are the agent's only record of a container, so they must stay readable by every later agent.
import { posix } from "node:path";
import * as z from "zod";
import { ReportedTask } from "../../../schemas/protocol/sync.ts";
import { Healthcheck } from "../../../schemas/protocol/template.ts";
import { used } from "../../../schemas/spec/fields.ts";
import { parseJson } from "../json.ts";
import type { ImageCheck, Instance, Launch, Owner, VolumeNames } from "../runtime.ts";

export type Labels = Record<string, string>;
export type Labelled = Omit<Instance, "id" | "state" | "exitCode" | "outOfMemory" | "lastRun">;

const ownerLabels = (owner: Owner): Labels => ({ "muster.cluster": owner.clusterId, "muster.node": owner.node });

/** As the engine's `label` filter wants them. */
export const ownerFilter = (owner: Owner) => Object.entries(ownerLabels(owner)).map((pair) => pair.join("="));

export function labelsFor(owner: Owner, launch: Launch, imageCheck?: ImageCheck, address?: string): Labels {
  const { service, slot, specHash, hostPorts, digest, template } = launch;
  return {
    ...template.labels,
    ...ownerLabels(owner),
    "muster.service": service,
    "muster.slot": slot,
    // Without this, no agent of any version takes a container for a replica.
    "muster.spec-hash": launch.oneOff ? "" : specHash,
    "muster.host-ports": hostPorts.join(","),
    "muster.stop-grace-ms": String(template.stopGraceMs),
    // Set even when empty, or a container would inherit them from an image that was committed from a task.
    "muster.fence-after-ms": String(template.fenceAfterMs ?? ""),
    "muster.shutdown-delay-ms": String(template.shutdownDelayMs ?? ""),
    "muster.digest": digest ?? "",
    "muster.address": address ?? "",
    "muster.image-check": imageCheck ? JSON.stringify(imageCheck) : "",
    "muster.anonymous-volumes": JSON.stringify(launch.anonymousVolumes ?? {}),
  };
}

const Identity = ReportedTask.pick({ service: true, slot: true, specHash: true, hostPorts: true });
const Labelled = Identity.extend({
  stopGraceMs: z.number().min(0),
  fenceAfterMs: z.number().min(0).optional(),
  shutdownDelayMs: z.number().min(0).optional(),
  digest: ReportedTask.shape.digest,
  imageCheck: Healthcheck.optional(),
  address: ReportedTask.shape.address,
});

export const addressOf = (labels: Labels | null | undefined) => labels?.["muster.address"] || undefined;

export const oneOffSlotOf = (labels: Labels | null | undefined) =>
  labels?.["muster.spec-hash"] === "" ? labels["muster.slot"] : undefined;

export const EngineMounts = z.array(z.object({ Name: z.string().optional(), Destination: z.string() })).nullish();

/** Agents before this label left anonymous volumes to the engine, which names them with 64 hex digits. */
export function anonymousVolumesOf(
  labels: Labels | null | undefined,
  mounts: z.infer<typeof EngineMounts>,
): VolumeNames | undefined {
  const labelled = parseJson(z.record(z.string(), z.string()), labels?.["muster.anonymous-volumes"] ?? "");
  const found = (mounts ?? []).flatMap(({ Name = "", Destination }) =>
    /^[0-9a-f]{64}$/.test(Name) ? [[posix.resolve("/", Destination), Name] as const] : [],
  );
  return used(labelled ?? Object.fromEntries(found));
}

export const ownerOf = (labels: Labels | null | undefined): Owner => ({
  clusterId: labels?.["muster.cluster"] ?? "",
  node: labels?.["muster.node"] ?? "",
});

/** `undefined` for a container that isn't the owner's. */
export function readLabels(owner: Owner, labels: Labels | null | undefined): Labelled | undefined {
  if (labels?.["muster.cluster"] !== owner.clusterId || labels["muster.node"] !== owner.node) return undefined;
  const number = (key: string) => (labels[key] ? Number(labels[key]) : undefined);
  return Labelled.safeParse({
    service: labels["muster.service"],
    slot: labels["muster.slot"],
    specHash: labels["muster.spec-hash"],
    hostPorts: labels["muster.host-ports"] ? labels["muster.host-ports"].split(",").map(Number) : [],
    stopGraceMs: number("muster.stop-grace-ms") ?? 10_000,
    fenceAfterMs: number("muster.fence-after-ms"),
    shutdownDelayMs: number("muster.shutdown-delay-ms"),
    digest: labels["muster.digest"] || undefined,
    address: addressOf(labels),
    imageCheck: labels["muster.image-check"] ? parseJson(Healthcheck, labels["muster.image-check"]) : undefined,
  }).data;
}
