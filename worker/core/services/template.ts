import { toMs } from "../../../schemas/primitives/duration.ts";
import type { Template } from "../../../schemas/protocol/template.ts";
import { isJob } from "../../../schemas/spec/modes.ts";
import type { ValueKind } from "../../../schemas/spec/parts.ts";
import { ENGINE_SETTINGS } from "../../../schemas/spec/parts.ts";
import { fileTarget, fixedHostPort, sharesHostNetwork } from "../../../schemas/spec/rules.ts";
import type { ServiceSpec } from "../../../schemas/spec/service-spec.ts";

const JOB_ATTEMPTS = 3;

/** Time for a stopping task to leave every node's names, and for the last answer that had it to expire. */
const MESH_SHUTDOWN_DELAY_MS = 3_000;

/** Gives the id of the version of a secret or config that tasks are to get. */
export type VersionFinder = (kind: ValueKind, name: string) => string;

/** Undefined for what has no effect: false, and an empty list or object. */
function used<T>(value: T | undefined): T | undefined {
  const isEmpty = typeof value === "object" && Object.values(value ?? {}).every((part) => part === undefined);
  return value === false || isEmpty ? undefined : value;
}

const optionalMs = (duration: string | undefined) => (duration === undefined ? undefined : toMs(duration));

/**
 * The part of a spec whose change replaces tasks. Specs that mean the same give the same template,
 * and a field that isn't used is left out, so adding a field to Muster restarts nothing.
 */
export function templateFor(spec: ServiceSpec, versionOf: VersionFinder, isMeshOn: boolean): Template {
  const job = isJob(spec);
  const { interval, timeout, startPeriod, ...check } = spec.healthcheck ?? {};
  const values = (kind: ValueKind) =>
    spec[`${kind}s`]?.map(({ source, ...use }) => ({
      ...use,
      id: versionOf(kind, source),
      name: source,
      target: fileTarget(kind, { source, ...use }),
    }));
  return {
    ...Object.fromEntries(ENGINE_SETTINGS.map((setting) => [setting, used(spec[setting])])),
    runtime: spec.image === undefined ? "process" : "docker",
    image: spec.image,
    command: used(spec.command),
    entrypoint: spec.entrypoint,
    env: used(spec.env),
    labels: used(spec.containerLabels),
    user: spec.user,
    workingDir: spec.workingDir,
    hostname: spec.hostname,
    network: sharesHostNetwork(spec) ? "host" : "bridge",
    ports: used(spec.ports?.map((port) => ({ ...port, published: fixedHostPort(spec, port) }))),
    mounts: used(spec.mounts),
    secrets: used(values("secret")),
    configs: used(values("config")),
    reservations: used(spec.resources?.reservations),
    limits: used(spec.resources?.limits),
    job: used(job),
    healthcheck: used({
      ...check,
      intervalMs: optionalMs(interval),
      timeoutMs: optionalMs(timeout),
      startPeriodMs: optionalMs(startPeriod),
    }),
    restart: {
      condition: spec.restart?.condition ?? (job ? "on-failure" : "any"),
      delayMs: toMs(spec.restart?.delay ?? "0s"),
      maxAttempts: spec.restart?.maxAttempts ?? (job ? JOB_ATTEMPTS : undefined),
    },
    stopSignal: spec.stopSignal?.replace(/^(?:SIG)?/, "SIG"),
    stopGraceMs: toMs(spec.stopGracePeriod ?? "10s"),
    ...meshFieldsFor(spec, isMeshOn),
    fenceAfterMs: optionalMs(spec.fenceAfter),
  };
}

/** The fields of a template that depend on whether the network between nodes is on. */
export function meshFieldsFor(spec: ServiceSpec, isMeshOn: boolean): Pick<Template, "mesh" | "shutdownDelayMs"> {
  const mesh = isMeshOn && !sharesHostNetwork(spec);
  const shutdownDelayMs = optionalMs(spec.shutdownDelay) ?? (mesh && !isJob(spec) ? MESH_SHUTDOWN_DELAY_MS : 0);
  return { mesh: used(mesh), shutdownDelayMs: shutdownDelayMs || undefined };
}

/** What an agent must understand to obey all of a template. */
export const featuresOf = (template: Template): string[] =>
  (Object.keys(template) as (keyof Template)[]).filter((field) => template[field] !== undefined);

export const valueIdsOf = ({ secrets = [], configs = [] }: Template) => [...secrets, ...configs].map(({ id }) => id);
