// Three replicas on three hosts, behind each orchestrator's own way in.
import { eventually } from "../../test/support/muster.ts";
import { Cluster } from "../../test/testbed/support/cluster.ts";
import { ControlPlane } from "../../test/testbed/support/control-plane.ts";
import type { Load } from "../../test/testbed/support/gets.ts";
import type { Host } from "../../test/testbed/support/host.ts";
import { Pebble } from "../../test/testbed/support/pebble.ts";
import { REGISTRY, type Testbed, WEB } from "../../test/testbed/support/testbed.ts";
import { publishTraefik, TRAEFIK } from "../../test/testbed/support/traefik.ts";

export type Hosts = [Host, Host, Host];

/** Requests go to the first two hosts, and the third is the one that goes away. */
export interface Site {
  target: Pick<Load, "url" | "root">;
  update(): Promise<unknown>;
  drain(): Promise<unknown>;
  /** Ends the drain, and puts a replica there again. */
  refill(): Promise<unknown>;
  dispose(): Promise<unknown>;
}

/** Gives a reason where it can't run. */
export type Contender = (testbed: Testbed, hosts: Hosts) => Promise<Site | string>;

const HOST = "shop.test";
const NEXT = `--image=${REGISTRY}/web:2`;
const SERVICE = [
  "--replicas=3",
  "--update-order=start-first",
  "--health-cmd=wget -qO- 127.0.0.1",
  "--health-interval=1s",
];

const untilRunning = (host: Host, isWanted: boolean) =>
  eventually(async () => {
    const images = await host.docker("ps", "--format={{.Image}} {{.Names}}");
    if (images.includes("web") !== isWanted) throw new Error(`${host.name} runs ${images || "nothing"}`);
  });

export const muster: Contender = async (testbed, hosts) => {
  const [controlPlane, pebble] = [new ControlPlane(testbed), new Pebble(testbed)];
  await Promise.all([controlPlane.start(), pebble.startDns().then(() => pebble.start()), publishTraefik(hosts)]);
  await pebble.point(HOST, hosts[0].address, hosts[1].address);
  const cluster = await Cluster.create(controlPlane, "--network=wireguard");
  await cluster.join(...hosts);
  const edge = `--constraint=node.hostname!=${hosts[2].name}`;
  await cluster.muster("ingress", "enable", `--image=${TRAEFIK}`, edge, ...pebble.flags);
  await cluster.deploy("web", ...SERVICE, `--domain=${HOST}`, WEB);
  await eventually(() => testbed.hub.run("curl", "-fsS", "--noproxy", "*", "--cacert", pebble.root, `https://${HOST}`));
  const set = (availability: string) =>
    cluster.muster("node", "update", `--availability=${availability}`, hosts[2].name);
  return {
    target: { url: `https://${HOST}/`, root: pebble.root },
    update: () => cluster.muster("service", "update", NEXT, "web"),
    drain: () => set("drain").then(() => untilRunning(hosts[2], false)),
    async refill() {
      await set("active");
      await cluster.muster("service", "rebalance", "web");
      await untilRunning(hosts[2], true);
    },
    dispose: () =>
      Promise.all([...cluster.agents.map((agent) => agent.kill()), controlPlane.dispose(), pebble.dispose()]),
  };
};

export const swarm: Contender = async (testbed, [manager, ...workers]) => {
  await manager.docker("swarm", "init", `--advertise-addr=${manager.address}`);
  const token = await manager.docker("swarm", "join-token", "--quiet", "worker");
  for (const worker of workers) await worker.docker("swarm", "join", `--token=${token}`, `${manager.address}:2377`);
  await manager.docker("service", "create", "--quiet", "--name=web", "--publish=8080:80", ...SERVICE, WEB);
  // By now Docker has loaded the module, if there is one.
  if ((await manager.run("sh", "-c", "test -e /proc/net/ip_vs || echo none")) !== "")
    return "it needs IPVS, which this kernel lacks";
  await eventually(() => testbed.hub.fetch(`http://${manager.address}:8080/`));
  const set = (availability: string) =>
    manager.docker("node", "update", `--availability=${availability}`, workers[1].name);
  return {
    target: { url: `http://${HOST}:8080/` },
    update: () => manager.docker("service", "update", "--quiet", NEXT, "web"),
    drain: () => set("drain").then(() => untilRunning(workers[1], false)),
    async refill() {
      await set("active");
      await manager.docker("service", "update", "--quiet", "--force", "web");
      await untilRunning(workers[1], true);
    },
    dispose: async () => {},
  };
};
