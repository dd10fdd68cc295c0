import type { Node } from "../../../schemas/api/node.ts";
import { Cluster } from "../../../test/testbed/support/cluster.ts";
import { ControlPlane } from "../../../test/testbed/support/control-plane.ts";
import type { Host } from "../../../test/testbed/support/host.ts";
import { WEB } from "../../../test/testbed/support/testbed.ts";
import type { Site } from "../site.ts";
import { ask } from "../socket.ts";
import { type Contender, LABEL } from "./contender.ts";

const servers = new WeakMap<Site, ReturnType<typeof startServer>>();

async function startServer(site: Site) {
  const controlPlane = new ControlPlane(site.testbed);
  site.atEnd(() => controlPlane.dispose());
  await controlPlane.start();
  return { controlPlane, socket: await site.relay(site.testbed.hub, Number(new URL(controlPlane.url).port)) };
}

export const muster: Contender = {
  id: "muster",
  title: "Muster",
  managers: 0,
  heartbeatMs: 3_334,
  agentFile: () => "dist/muster-agent.mjs",
  showsLeaving: true,

  async form(site) {
    const server = servers.get(site) ?? startServer(site);
    servers.set(site, server);
    const { controlPlane, socket } = await server;
    const cluster = await Cluster.create(controlPlane);
    site.atEnd(() => Promise.all(cluster.agents.map((agent) => agent.kill())));
    const headers = { authorization: `Bearer ${controlPlane.envFor(cluster.name).MUSTER_TOKEN}` };
    const agentOn = (host: Host) => cluster.agents.findLast((agent) => agent.host === host);

    return {
      deploy(service, replicas) {
        const mode = replicas === undefined ? "--mode=global" : `--replicas=${replicas}`;
        const flags = [`--name=${service}`, mode, `--container-label=${LABEL}=${service}`];
        return cluster.muster("service", "create", "--detach", ...flags, WEB);
      },
      remove: (service) => cluster.muster("service", "rm", service),
      join: async (host) => cluster.startAgent(host),
      leave: async (host) => agentOn(host)?.leave(),
      async standing(host) {
        const nodes = await ask<Node[]>(socket, `/v1/clusters/${cluster.name}/nodes`, { headers });
        const status = nodes.find(({ name }) => name === host.name)?.status;
        if (status === "down" || status === "left") return "gone";
        return status === "ready" ? "ready" : "other";
      },
      agentPid: (host) => agentOn(host)?.pid,
    };
  },
};
