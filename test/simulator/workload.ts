import type { ServiceSpecInput } from "../../schemas/spec.ts";
import { GIB, type HostOptions } from "./world/host.ts";
import type { Random } from "./world/random.ts";

// Few names, ports and volumes, and little memory, so that services keep getting in each other's way.
export const SERVICE_NAMES = ["api", "db", "edge", "logs"];
export const ZONES = ["east", "west"];
export const VOLUMES = ["data", "cache"];
export const PORTS = [80, 443];

export function drawHost(random: Random, name: string): HostOptions {
  return {
    name,
    labels: random.chance(0.8) ? { zone: random.pick(ZONES) } : {},
    memoryBytes: random.between(1, 4) * GIB,
    clockRate: random.pick([1, 1, 0.999, 1.001]),
  };
}

export const drawImage = (random: Random) => `${random.pick(["web", "web", "stubborn"])}:${random.between(1, 3)}`;

/** Images that never work. The operator mends them before the cluster is expected to settle. */
export const BROKEN_IMAGES = ["missing:1", "crash:1"];

export function drawSpec(
  random: Random,
  name: string,
  mode = random.pick(["global", "replicated"] as const),
): ServiceSpecInput {
  const sometimes = <T>(probability: number, value: T) => (random.chance(probability) ? value : undefined);
  const replicated = mode === "replicated";
  return {
    name,
    mode,
    image: drawImage(random),
    replicas: replicated ? random.between(1, 3) : undefined,
    maxReplicasPerNode: replicated ? sometimes(0.15, 1) : undefined,
    spread: replicated ? sometimes(0.2, ["node.labels.zone"]) : undefined,
    constraints: sometimes(0.3, [`node.labels.zone${random.pick(["==", "!="])}${random.pick(ZONES)}`]),
    resources: sometimes(0.5, { reservations: { memoryBytes: random.between(1, 4) * (GIB / 2) } }),
    ports: sometimes(0.4, [{ target: 80, published: sometimes(0.7, random.pick(PORTS)) }]),
    mounts: sometimes(0.25, [{ type: "volume", source: random.pick(VOLUMES), target: "/data" }]),
    // By name, because an unfenced task promises nothing to a fenced one that follows it.
    fenceAfter: name === "db" ? random.pick(["3s", "8s", "25s"]) : undefined,
    stopGracePeriod: random.pick(["1s", "10s"]),
  };
}
