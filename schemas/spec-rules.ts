import { LIMITS } from "./limits.ts";
import type { PortSpec, ServiceSpec } from "./spec.ts";

interface Contradiction {
  path: (string | number)[];
  message: string;
}

type Rule = (spec: ServiceSpec) => Iterable<Contradiction>;

export const sharesHostNetwork = (spec: ServiceSpec) => spec.network === "host" || spec.image === undefined;

/** The host port that a spec asks for, or `undefined` where Muster picks one. */
export const fixedHostPort = (spec: ServiceSpec, port: PortSpec) =>
  port.published ?? (sharesHostNetwork(spec) ? port.target : undefined);

const size: Rule = function* (spec) {
  if (JSON.stringify(spec).length > LIMITS.specBytes) {
    yield { path: [], message: `a spec must be at most ${LIMITS.specBytes} characters as JSON` };
  }
};

const mode: Rule = function* (spec) {
  if (spec.mode === "replicated") return;
  for (const field of ["replicas", "maxReplicasPerNode", "spread"] as const) {
    if (spec[field] !== undefined) yield { path: [field], message: "doesn't apply to a global service" };
  }
};

const CONTAINER_FIELDS = ["entrypoint", "containerLabels", "hostname", "network", "mounts"] as const;

const runtime: Rule = function* (spec) {
  if (spec.image !== undefined) return;
  if (!spec.command?.[0]) yield { path: ["image"], message: "is required, or else a command to run as a process" };
  const message = "needs an image: it doesn't apply to a host process";
  for (const field of CONTAINER_FIELDS) if (spec[field] !== undefined) yield { path: [field], message };
  if (spec.resources?.limits) yield { path: ["resources", "limits"], message };
  if (spec.stopSignal?.includes("RTMIN")) yield { path: ["stopSignal"], message };
};

const containerLabels: Rule = function* (spec) {
  for (const key of Object.keys(spec.containerLabels ?? {})) {
    if (key.startsWith("muster.")) yield { path: ["containerLabels", key], message: "the prefix muster. is reserved" };
  }
};

const ports: Rule = function* (spec) {
  const seen = new Set<string>();
  for (const [index, port] of (spec.ports ?? []).entries()) {
    const at = (field: keyof PortSpec, message: string) => ({ path: ["ports", index, field], message });
    const fixed = fixedHostPort(spec, port);
    if (!sharesHostNetwork(spec)) {
      if (port.target === undefined) yield at("target", "is required");
    } else if (port.target !== undefined && port.target !== fixed) {
      yield at("published", "must equal the target: the host's network can't map ports");
    } else if (fixed === undefined && port.name === undefined) {
      yield at("name", "is required, so that the task can find the port that Muster picks");
    } else if (port.hostIp !== undefined) {
      yield at("hostIp", "doesn't apply on the host's network");
    }
    const claims = {
      published: fixed && `${port.hostIp ? `${port.hostIp}:` : ""}${fixed}/${port.protocol}`,
      name: port.name?.replaceAll("-", "_"),
    };
    for (const field of ["published", "name"] as const) {
      const claim = claims[field];
      if (!claim) continue;
      if (seen.has(claim)) yield at(field, `${claim} is given twice`);
      seen.add(claim);
    }
  }
};

const mounts: Rule = function* (spec) {
  const seen = new Set<string>();
  for (const [index, mount] of (spec.mounts ?? []).entries()) {
    const path = ["mounts", index, "target"];
    const target = mount.target.split("/").filter(Boolean).join("/");
    if (target === "") yield { path, message: "can't be the root directory" };
    if (seen.has(target)) yield { path, message: "is mounted twice" };
    seen.add(target);
  }
};

const resources: Rule = function* ({ resources }) {
  for (const field of ["cpus", "memoryBytes"] as const) {
    if ((resources?.reservations?.[field] ?? 0) > (resources?.limits?.[field] ?? Infinity)) {
      yield { path: ["resources", "reservations", field], message: "must not be more than the limit" };
    }
  }
};

/** What is wrong with a spec whose fields are each valid alone. */
export function* contradictions(spec: ServiceSpec): Iterable<Contradiction> {
  for (const rule of [size, mode, runtime, containerLabels, ports, mounts, resources]) yield* rule(spec);
}
