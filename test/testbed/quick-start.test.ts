// Runs the commands of docs/quick-start.md as they are written there, with the installed package.
import { mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { PrivateCa } from "../support/certificates.ts";
import { InstalledAgent } from "../support/installed-agent.ts";
import { Sandbox } from "../support/muster.ts";
import { describeOnTestbed, eventually } from "./support/suite.ts";
import { HUB_ADDRESS, WEB } from "./support/testbed.ts";

const NEEDS = { label: "quick-start", hosts: 3, programs: ["curl", "openssl", "npm", "wg", "wireguard-go"] };

const blocksOf = (page: string) =>
  Array.from(readFileSync(page, "utf8").matchAll(/^```sh\n(.*?)^```/gms), ([, block = ""]) => block);

describeOnTestbed("the quick start", NEEDS, (testbed) => {
  const { hub, hosts } = testbed;

  it("leads from a clone to a stack on three hosts, and to a backup that restores", { timeout: 400_000 }, async () => {
    const [install = "", cloud, serve = "", ...rest] = blocksOf("docs/quick-start.md");
    // The only block that isn't run: test/e2e/cloud-deploy.test.ts has it.
    expect(cloud).toBe("muster cloud deploy\n");

    const sandbox = new Sandbox();
    onTestFinished(() => sandbox.dispose());
    const [prefix, work] = [join(sandbox.folder, "npm"), join(sandbox.folder, "work")];
    mkdirSync(work);
    const ca = new PrivateCa(join(sandbox.folder, "ca"));
    const { cert, key } = ca.issue(HUB_ADDRESS);
    const [first] = hosts.map((host, index) => new InstalledAgent(sandbox, `${index + 1}`, { prefix: host.prefix }));

    const path = process.env.PATH?.split(":").filter((folder) => !folder.includes("node_modules")) ?? [];
    const env = {
      ...ca.env,
      PATH: [join(prefix, "bin"), ...path].join(":"),
      SERVER: HUB_ADDRESS,
      HOSTS: "1 2 3",
      IMAGE: WEB,
    };
    // The testbed has no sshd, its hosts share most of one file system, and they are entered only from outside.
    const enter = `nsenter --target ${process.pid} --mount --wd=. ${testbed.commandLine("run").join(" ")}`;
    const ssh = `ssh() { MUSTER_ROOT=${join(first?.root ?? "", "..")}/\${1#root@} ${enter} "\${1#root@}" "$2"; }`;
    const start = (script: string) =>
      sandbox.start([`${ssh}\ncd ${work}\n${script}`], {
        program: ["bash", "-eo", "pipefail", "-c"],
        prefix: hub.prefix,
        env,
      });
    const run = async (script: string) => {
      const { code, stdout, stderr } = await start(script).result;
      expect(code, `${script}${stdout}${stderr}`).toBe(0);
      return stdout;
    };

    const npmEnv = {
      HOME: process.env.HOME,
      PATH: env.PATH,
      npm_config_prefix: prefix,
      npm_config_prefer_offline: "true",
    };
    const registry = Object.entries(process.env).filter(([name]) =>
      /^npm_config_(?:registry|cache)$|_proxy$/i.test(name),
    );
    onTestFinished(() => {
      for (const name of readdirSync(".")) if (/^muster-.*\.tgz$/.test(name)) rmSync(name);
    });
    const installed = await sandbox.run([install], {
      program: ["bash", "-ec"],
      env: { ...Object.fromEntries(registry), ...npmEnv },
    });
    expect(installed).toMatchObject({ code: 0 });

    await run(`cp ${cert} fullchain.pem; cp ${key} key.pem`);
    const server = start(serve);
    await server.printed(/listening on/);
    for (const block of rest) await run(block);

    const [front] = (
      await Promise.all(hosts.map(async (host) => (await host.running("shop_front")).map((id) => ({ host, id }))))
    ).flat();
    expect(await front?.host.docker("exec", front.id, "timeout", "10", "wget", "-qO-", "http://store/")).toBe("1");
    const runs = () =>
      Promise.all(hosts.flatMap((host) => ["hello", "shop_front", "shop_store"].map((name) => host.runs(name))));
    await eventually(async () => JSON.parse(await run("muster status --json")).services.converged).toBe(3);
    const before = await runs();
    expect(before.flat()).toHaveLength(6);

    // As docs/backup.md says: a new control plane with the old key, at the same address.
    await server.stop();
    const secrets =
      "cd ~/.local/share/muster/server; export MUSTER_KEY=$(cat key) MUSTER_ADMIN_TOKEN=$(cat admin-token); cd -";
    await start(`${secrets}\n${serve.trim()} --data restored`).printed(/listening on/);
    await run("muster cluster import cluster.jsonl");
    await run(`muster service create --name later --mode global --update-monitor 0s ${WEB}`);
    expect(await runs()).toEqual(before);
  });
});
