import { expect, it } from "vitest";
import { LOGIN, PRIVATE_REGISTRY, startPrivateRegistry } from "./support/private-registry.ts";
import { describeScenarios } from "./support/scenario.ts";
import { eventually } from "./support/suite.ts";
import { WEB } from "./support/testbed.ts";

describeScenarios(
  "daily work on real hosts",
  { label: "operations", hosts: 2 },
  ({ testbed, hosts, controlPlane, aCluster }) => {
    const [one, two] = hosts;

    it("merges logs by time, and names a node that is cut off", async () => {
      const cluster = await aCluster({ pruneAfter: "1h" });
      await cluster.join(one, two);
      await cluster.deploy("web", "--mode=global", WEB);
      for (const [index, host] of [one, two, one].entries()) {
        await host.docker("exec", ...(await host.running("web")), "sh", "-c", `echo line ${index} > /proc/1/fd/1`);
      }
      const logs = () => cluster.attempt(["service", "logs", "--raw", "web"]);
      await eventually(logs).toEqual({ code: 0, stdout: "line 0\nline 1\nline 2\n", stderr: "" });

      await two.cut();
      const partial = {
        code: 0,
        stdout: "line 0\nline 2\n",
        stderr: expect.stringContaining("lines from host-2 are missing"),
      };
      expect(await logs(), "before the node is known to be down").toEqual(partial);
      await eventually(cluster.statuses).toMatchObject({ [two.name]: "down" });
      expect(await logs()).toEqual(partial);
    });

    it("rolls a service onto a secret's new version, which shows nowhere but in its file", async () => {
      const cluster = await aCluster();
      const [agent] = await cluster.join(one);
      const save = (text: string) => cluster.attempt(["secret", "create", "key", "-"], text);
      const inTask = async (script: string) => one.docker("exec", ...(await one.running("web")), "sh", "-c", script);
      await save("first-hunter2");
      await cluster.deploy("web", "--secret=source=key,uid=7,mode=0400", WEB);
      expect(await inTask("cat /run/secrets/key")).toBe("first-hunter2");

      expect(await save("second-hunter2")).toMatchObject({ code: 0 });

      expect(await inTask("cd /run/secrets; cat key; stat -c ' %u %a' key; stat -fc %T key")).toBe(
        "second-hunter2 7 400\ntmpfs",
      );
      const reads = [
        "secret ls",
        "service inspect web",
        "service history web",
        "service ps",
        "service logs web",
        "events",
      ];
      const views = await Promise.all([
        ...reads.map((read) => cluster.muster(...read.split(" "), "--json")),
        one.docker("inspect", ...(await one.containers()).map(({ id }) => id)),
      ]);
      for (const view of [...views, agent.output, controlPlane.log]) {
        expect(view).not.toMatch(new RegExp(`hunter2|${btoa("first-hunter")}|${btoa("second-hunte")}`));
      }
    });

    it("runs a job once on each node, and exits with a failed job's code", async () => {
      const cluster = await aCluster();
      await cluster.join(one, two);
      const job = (name: string, ...args: string[]) => cluster.attempt(["service", "create", "--name", name, ...args]);

      const [done, failed] = await Promise.all([
        job("sweep", "--mode=global-job", WEB, "echo", "swept"),
        job("migrate", "--mode=job", "--restart-condition=none", WEB, "sh", "-c", "exit 9"),
      ]);

      expect([done.code, failed.code]).toEqual([0, 9]);
      for (const host of hosts) {
        const containers = await host.containers("sweep");
        expect(containers).toMatchObject([{ state: "exited" }]);
        expect(await host.docker("logs", containers[0].id)).toBe("swept");
      }
    });

    it("pulls from a private registry once it has the password", async () => {
      const cluster = await aCluster();
      const [[agent]] = await Promise.all([cluster.join(two), startPrivateRegistry(two, `${testbed.folder}/registry`)]);
      await cluster.deploy("web", "--detach", `${PRIVATE_REGISTRY}/web:1`);
      await eventually(cluster.tasks).toMatchObject([{ reason: expect.stringMatching(/auth|credentials|login/) }]);

      const login = ["registry", "login", PRIVATE_REGISTRY, "--username", LOGIN.username, "--password-stdin"];
      expect(await cluster.attempt(login, LOGIN.password)).toMatchObject({ code: 0 });

      await eventually(() => two.running("web")).toHaveLength(1);
      expect(agent.output + controlPlane.log).not.toContain(LOGIN.password);
    });
  },
);
