import { toMs } from "../../schemas/duration.ts";
import type { ServiceSpec } from "../../schemas/spec.ts";
import { fixedHostPort, sharesHostNetwork } from "../../schemas/spec-rules.ts";
import type { Template } from "../../schemas/template.ts";

const unlessEmpty = <T extends object>(value: T | undefined) =>
  value && Object.keys(value).length > 0 ? value : undefined;

/**
 * The part of a spec whose change replaces tasks. Specs that mean the same give the same template,
 * and a field that isn't used is left out, so adding a field to Muster restarts nothing.
 */
export function templateFor(spec: ServiceSpec): Template {
  return {
    runtime: spec.image === undefined ? "process" : "docker",
    image: spec.image,
    command: unlessEmpty(spec.command),
    entrypoint: spec.entrypoint,
    env: unlessEmpty(spec.env),
    labels: unlessEmpty(spec.containerLabels),
    user: spec.user,
    workingDir: spec.workingDir,
    hostname: spec.hostname,
    network: sharesHostNetwork(spec) ? "host" : "bridge",
    ports: unlessEmpty(spec.ports?.map((port) => ({ ...port, published: fixedHostPort(spec, port) }))),
    mounts: unlessEmpty(spec.mounts),
    reservations: unlessEmpty(spec.resources?.reservations),
    limits: unlessEmpty(spec.resources?.limits),
    restart: {
      condition: spec.restart?.condition ?? "any",
      delayMs: toMs(spec.restart?.delay ?? "0s"),
      maxAttempts: spec.restart?.maxAttempts,
    },
    stopSignal: spec.stopSignal?.replace(/^(?:SIG)?/, "SIG"),
    stopGraceMs: toMs(spec.stopGracePeriod ?? "10s"),
    fenceAfterMs: spec.fenceAfter === undefined ? undefined : toMs(spec.fenceAfter),
  };
}

/** What an agent must understand to obey all of a template. */
export const featuresOf = (template: Template): string[] =>
  Object.entries(template).flatMap(([field, value]) => (value === undefined ? [] : [field]));
