import { randomBytes } from "node:crypto";
import type { Assignment, HostFacts } from "../../schemas/protocol/sync.ts";
import { FEATURES } from "../../schemas/protocol/template.ts";
import { ServiceSpec } from "../../schemas/spec/service-spec.ts";
import { Database } from "../../test/simulator/world/database.ts";
import { Cluster } from "../../worker/cluster/cluster.ts";
import type { Result } from "../../worker/common/request-error.ts";

const CALLER = { cluster: "default" };
const SERVICES = 10;

const HOST: HostFacts = {
  agentVersion: "0.1.0",
  features: FEATURES,
  platform: { os: "linux", arch: "amd64" },
  capacity: { cpus: 8, memoryBytes: 2 ** 35 },
  labels: { zone: "a" },
  runtimes: [{ name: "docker", healthy: true, version: "28.2.2" }],
};

const randomId = (bytes = 12) => randomBytes(bytes).toString("hex");

function must<T>(result: Result<T>): T {
  if (!result.ok) throw new Error(result.message);
  return result.value;
}

/** The parts of an export in which every node runs ten tasks. The cluster is built in this process, to be quick. */
export function largeExport(nodeCount: number, keyId: string): string[] {
  let now = Date.now();
  const nothing = () => {};
  const cluster = new Cluster({
    sql: new Database(),
    now: () => now,
    randomId,
    setAlarm: nothing,
    setTimer: () => nothing,
    afterIo: () => {},
    sockets: () => [],
    deliver: nothing,
    logEvent: nothing,
    logError: console.error,
  });
  must(cluster.create({ name: CALLER.cluster, downAfter: "1h" }));

  const nodes = Array.from({ length: nodeCount }, (_, index) => {
    const { clusterId, nodeId } = must(cluster.call(CALLER, "join", { name: `node-${index}`, joinKey: randomId() }));
    const grant = { ...CALLER, clusterId, role: "node" as const, subject: nodeId };
    let [sequence, held] = [0, [] as Assignment[]];
    function report(): void {
      now += 2;
      const tasks = held.map(({ service, slot, specHash, hostPorts }) => {
        return {
          service,
          slot,
          specHash,
          hostPorts,
          state: "running" as const,
          restarts: 0,
          containerId: randomId(32),
        };
      });
      const session = { session: nodeId, bootId: nodeId, sequence: ++sequence };
      const request = { ...session, reportHash: randomId(), report: { host: HOST, tasks }, holds: {} };
      cluster.dispatcher.sync(
        { grant: grant, keys: { signedWith: keyId, all: [keyId] }, request: request, isBacklogged: false },
        (answer) => {
          held = must(answer).assignments?.tasks ?? [];
        },
      );
    }
    report();
    return report;
  });
  for (let index = 0; index < SERVICES; index++) {
    const spec = { name: `service-${index}`, image: "web:1", replicas: nodeCount, update: { monitor: "0s" } };
    must(cluster.call(CALLER, "createService", ServiceSpec.parse(spec)));
  }
  for (const report of [...nodes, ...nodes]) report();

  const { id, parts } = must(cluster.backups.beginExport(CALLER, [keyId]));
  return Array.from({ length: parts }, (_, part) => must(cluster.backups.readExport(CALLER, id, part)));
}
