// Bodies near their limits.
import { randomBytes } from "node:crypto";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import { FEATURES } from "../../schemas/protocol/template.ts";

export const times = <T>(length: number, make: (index: number) => T) =>
  Array.from({ length }, (_, index) => make(index));

export const randomName = () => `x${randomBytes(10).toString("hex")}`;

/** Each is new, so that each is a change. */
export const dictionary = (entries: number, length: number) =>
  Object.fromEntries(times(entries, (index) => [`KEY_${index}`, randomName().padEnd(length, "x")]));

export const largestSpec = (name: string) => ({
  name,
  image: "web:1",
  replicas: 0,
  env: dictionary(LIMITS.variables, LIMITS.specBytes / LIMITS.variables - 16),
});

export const largestValue = (name: string) => ({ name, data: randomBytes(LIMITS.valueBytes).toString("base64") });

export const largestStack = () => ({
  services: times(LIMITS.servicesPerStack, (index) => ({
    name: `part-${index}`,
    image: "web:1",
    replicas: 0,
    env: dictionary(200, 50),
  })),
  configs: times(2, (index) => largestValue(`file-${index}`)),
});

export const report = (containers: number) => ({
  host: {
    agentVersion: "0",
    features: FEATURES,
    platform: { os: "linux", arch: "amd64" },
    capacity: { cpus: 64, memoryBytes: 2 ** 38 },
    labels: {},
    runtimes: [{ name: "docker", healthy: true }],
  },
  tasks: times(containers, (slot) => ({
    service: "earlier",
    slot: `${slot}`,
    specHash: randomName(),
    state: "stopping",
    containerId: randomBytes(32).toString("hex"),
    hostPorts: [8080],
    restarts: 0,
  })),
});

/** As many lines as a batch may have, with as much text. */
export const logLines = (lines: number = LIMITS.logBatchLines) =>
  times(lines, () => ({
    time: "2030-01-01T00:00:00.000000000Z",
    slot: "1",
    stream: "stdout",
    text: "x".repeat(LIMITS.logBatchLength / LIMITS.logBatchLines),
  }));
