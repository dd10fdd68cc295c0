import { Cluster } from "../../test/testbed/support/cluster.ts";
import { ControlPlane } from "../../test/testbed/support/control-plane.ts";
import type { ContenderFactory } from "./contender.ts";

export const muster: ContenderFactory = async (testbed) => {
  const controlPlane = new ControlPlane(testbed);
  await controlPlane.start();
  const cluster = await Cluster.create(controlPlane);
  return {
    async form(hosts) {
      await cluster.join(...hosts);
    },
    async deploy(service, image) {
      await cluster.deploy(service, "--mode=global", "--detach", image);
    },
    async undeploy(service) {
      await cluster.muster("service", "rm", service);
    },
    async join(host) {
      cluster.startAgent(host);
    },
    async leave(host) {
      await cluster.agents.findLast((agent) => agent.host === host)?.leave();
    },
    async isDown(host) {
      return (await cluster.statuses())[host.name] === "down";
    },
    async dispose() {
      await cluster.dispose();
      await controlPlane.dispose();
    },
  };
};
