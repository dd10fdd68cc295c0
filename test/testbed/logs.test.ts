import { it } from "vitest";
import { describeScenarios } from "./support/scenario.ts";
import { eventually } from "./support/suite.ts";
import { WEB } from "./support/testbed.ts";

describeScenarios("a container's logs", { label: "logs", hosts: 1 }, ({ hosts: [host], controlPlane, aCluster }) => {
  it("are followed with each line once, whatever restarts", async () => {
    const cluster = await aCluster({ pruneAfter: "1h" });
    const [agent] = await cluster.join(host);
    await cluster.deploy("web", "--mode=global", WEB);
    const [container] = await host.running("web");
    let expected = "";
    const say = async (word: string) => {
      await host.docker("exec", container, "sh", "-c", `(yes same | head -n 50; echo ${word}) > /proc/1/fd/1`);
      expected += `${"same\n".repeat(50)}${word}\n`;
    };
    const following = controlPlane.launch(["service", "logs", "--follow", "--tail=60", "--raw", "web"], cluster.name);
    const allHasCome = () => eventually(() => following.stdout).toBe(expected);
    await say("first");
    await allHasCome();

    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      await agent.kill(signal);
      await say("away");
      await say(signal);
      agent.start();
      await allHasCome();
    }

    await controlPlane.kill();
    await say("unheard");
    await controlPlane.start();
    await allHasCome();

    await host.docker("restart", "--time=0", container);
    await say("last");
    await allHasCome();
    await following.stop();
  });
});
