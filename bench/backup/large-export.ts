import { randomBytes } from "node:crypto";
import type { MeshFacts } from "../../schemas/protocol/mesh.ts";
import type { Assignment, HostFacts } from "../../schemas/protocol/sync.ts";
import { FEATURES } from "../../schemas/protocol/template.ts";
import { ServiceSpec } from "../../schemas/spec/service-spec.ts";
import { Database } from "../../test/simulator/world/database.ts";
import { Cluster } from "../../worker/cluster/cluster.ts";
import type { Result } from "../../worker/common/request-error.ts";

const CALLER = { cluster: "default" };
const SERVICES = 10;
const DIGEST = `sha256:${"5".repeat(64)}`;

/** The code that makes the cluster, and so decides the export's version. */
export const THIS_VERSION = { Cluster, ServiceSpec, FEATURES };
export type Version = typeof THIS_VERSION;

const HOST: Omit<HostFacts, "features"> = {
  agentVersion: "0.1.0",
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
export function largeExport(
  nodeCount: number,
  keyId: string,
  { network = false, version = THIS_VERSION } = {},
): string[] {
  let now = Date.now();
  const nothing = () => {};
  const cluster = new version.Cluster({
    sql: new Database(),
    now: () => now,
    randomId,
    setAlarm: nothing,
    setTimer: () => nothing,
    afterIo: () => {},
    sockets: () => [],
    deliver: nothing,
    deleteFolder: () => {},
    notifySession: () => {},
    logEvent: nothing,
    logError: console.error,
  });
  must(cluster.create({ name: CALLER.cluster, downAfter: "1h" }));

  const nodes = Array.from({ length: nodeCount }, (_, index) => {
    const { clusterId, nodeId } = must(cluster.call(CALLER, "join", { name: `node-${index}`, joinKey: randomId() }));
    const grant = { ...CALLER, clusterId, role: "node" as const, subject: nodeId };
    const tunnel = { publicKey: randomBytes(32).toString("base64"), port: 51_820, address: "192.0.2.1" };
    let [sequence, held] = [0, [] as Assignment[]];
    let mesh: MeshFacts | undefined;
    function report(): void {
      now += 2;
      const tasks = held.map(({ service, slot, specHash, hostPorts }, place) => ({
        service,
        slot,
        specHash,
        state: "running" as const,
        containerId: randomId(32),
        address: mesh?.subnet?.replace("0/24", String(2 + place)),
        hostPorts,
        restarts: 0,
        digest: DIGEST,
      }));
      const host = { ...HOST, features: version.FEATURES, mesh };
      const session = { session: nodeId, bootId: nodeId, sequence: ++sequence };
      const request = { ...session, reportHash: randomId(), report: { host, tasks }, holds: {} };
      const keys = { signedWith: keyId, all: [keyId] };
      cluster.dispatcher.sync({ grant, keys, request, isBacklogged: false }, (result) => {
        const answer = must(result);
        held = answer.assignments?.tasks ?? [];
        mesh = answer.network?.mesh && { subnet: answer.network.mesh.subnet, tunnel };
      });
    }
    report();
    return report;
  });
  if (network) {
    must(cluster.call(CALLER, "updateCluster", { network: "wireguard" }));
    for (const report of [...nodes, ...nodes]) report();
  }
  for (let index = 0; index < SERVICES; index++) {
    const spec = { name: `service-${index}`, image: "web:1", replicas: nodeCount, update: { monitor: "0s" } };
    must(cluster.call(CALLER, "createService", version.ServiceSpec.parse(spec)));
  }
  for (const report of [...nodes, ...nodes]) report();

  const { id, parts } = must(cluster.backups.beginExport(CALLER, [keyId]));
  return Array.from({ length: parts }, (_, part) => must(cluster.backups.readExport(CALLER, id, part)));
}
