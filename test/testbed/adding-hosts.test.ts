import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { VERSION } from "../../schemas/primitives/version.ts";
import { PrivateCa } from "../support/certificates.ts";
import { InstalledAgent } from "../support/installed-agent.ts";
import { Sandbox } from "../support/muster.ts";
import { describeOnTestbed, eventually } from "./support/suite.ts";
import { HUB_ADDRESS, WEB } from "./support/testbed.ts";

const NEEDS = { label: "adding-hosts", hosts: 3, programs: ["curl", "openssl"] };

describeOnTestbed("hosts that are added by the printed line", NEEDS, ({ hub, hosts }) => {
  it("join over HTTPS with a private CA, upgrade with no container restarted, and uninstall", async () => {
    const sandbox = new Sandbox();
    onTestFinished(() => sandbox.dispose());
    const ca = new PrivateCa(join(sandbox.folder, "ca"));
    const { flags } = ca.issue(HUB_ADDRESS);
    const server = await sandbox.startServer({ listen: `${HUB_ADDRESS}:443`, flags, prefix: hub.prefix });
    const muster = async (command: string, stdin?: string) => {
      const result = await sandbox.run(command.split(" "), { prefix: hub.prefix, env: ca.env, stdin });
      expect(result, command).toMatchObject({ code: 0 });
      return result.stdout;
    };
    const nodes = async () => JSON.parse(await muster("node ls --json"));
    const agents = hosts.map((host) => new InstalledAgent(sandbox, host.name, { prefix: host.prefix }));
    const runs = () => Promise.all(hosts.map((host) => host.runs("web")));

    await muster(`login --url ${server.url}`, server.adminToken);
    const line = await muster("node add --label zone=a");
    for (const result of await Promise.all(agents.map((agent) => agent.shell(line)))) {
      expect(result).toMatchObject({ code: 0, stderr: "", stdout: expect.stringContaining("has no systemd") });
    }
    const ready = { status: "ready", doorbell: true, labels: { zone: "a" }, agentVersion: VERSION };
    await eventually(nodes).toMatchObject(hosts.map(({ name }) => ({ name, ...ready })));

    await muster("secret create password -", "hunter2");
    await muster(`service create --name web --mode global --secret password --update-monitor 0s ${WEB}`);
    const before = { runs: await runs(), nodes: await nodes(), pids: agents.map(({ pid }) => pid) };
    expect(before.runs.map(({ length }) => length)).toEqual([1, 1, 1]);

    await muster(`token rm ${JSON.parse(await muster("token ls --json"))[0].id}`);
    for (const result of await Promise.all(agents.map((agent) => agent.shell(line)))) {
      expect(result).toMatchObject({ code: 0, stderr: "" });
    }
    expect(agents.filter(({ pid }) => pid === undefined || before.pids.includes(pid))).toEqual([]);
    // Once the new agents have started this, they have also been through what the old ones left.
    await muster(`service create --name later --mode global --update-monitor 0s ${WEB}`);
    expect(await runs()).toEqual(before.runs);
    expect((await nodes()).map(({ id }) => id)).toEqual(before.nodes.map(({ id }) => id));
    const [container] = await hosts[0].running("web");
    expect(await hosts[0].docker("exec", container, "cat", "/run/secrets/password")).toBe("hunter2");

    for (const result of await Promise.all(agents.map((agent) => agent.uninstall()))) {
      expect(result).toMatchObject({ code: 0 });
    }
    expect(await nodes()).toMatchObject(hosts.map(() => ({ status: "left" })));
    expect(await Promise.all(hosts.map((host) => host.containers()))).toEqual([[], [], []]);
    expect(agents.flatMap((agent) => agent.files())).toEqual([]);
  });
});
