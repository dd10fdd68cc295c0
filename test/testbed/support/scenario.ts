import { afterAll, beforeAll, onTestFinished } from "vitest";
import { Cluster } from "./cluster.ts";
import { ControlPlane } from "./control-plane.ts";
import type { Host } from "./host.ts";
import { describeOnTestbed } from "./suite.ts";
import type { Testbed } from "./testbed.ts";

export const DOWN_AFTER_MS = 3_000;
export const PRUNE_AFTER_MS = 4_000;

interface Stage {
  testbed: Testbed;
  hosts: Host[];
  controlPlane: ControlPlane;
  /** A new cluster with short times, which is cleared away when the test ends. */
  aCluster(settings?: { pruneAfter?: string }): Promise<Cluster>;
}

/** A suite whose tests share a testbed and a control plane. */
export function describeScenarios(
  title: string,
  needs: { label: string; hosts: number; programs?: string[] },
  define: (stage: Stage) => void,
) {
  describeOnTestbed(title, needs, (testbed) => {
    const controlPlane = new ControlPlane(testbed);
    beforeAll(() => controlPlane.start());
    afterAll(() => controlPlane.dispose());

    const aCluster: Stage["aCluster"] = async ({ pruneAfter = `${PRUNE_AFTER_MS}ms` } = {}) => {
      const cluster = await Cluster.create(
        controlPlane,
        `--down-after=${DOWN_AFTER_MS}ms`,
        `--prune-after=${pruneAfter}`,
      );
      onTestFinished(async ({ task }) => {
        if (task.result?.state === "fail") {
          for (const { host, output } of cluster.agents) console.log(`The agent on ${host.name} said:\n${output}`);
        }
        await cluster.dispose();
      });
      return cluster;
    };
    define({ testbed, hosts: testbed.hosts, controlPlane, aCluster });
  });
}
