import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { PrivateCa } from "../support/certificates.ts";
import { InstalledAgent } from "../support/installed-agent.ts";
import { eventually, Sandbox, type Server } from "../support/muster.ts";
import { notInstalled } from "../support/programs.ts";
import { startProxy } from "../support/proxy.ts";
import { describeUnless } from "../support/requirements.ts";
import { expectOneError, SLEEPER } from "./cluster.ts";
import { freeAddress } from "./processes.ts";

describeUnless(notInstalled(["curl", "openssl"]).join(", "), "an agent behind a proxy", () => {
  const sandbox = new Sandbox();
  let ca: PrivateCa;
  let server: Server;
  let proxy: Awaited<ReturnType<typeof startProxy>>;
  /** The server's certificate is good for it, but nothing listens there: only the proxy leads on. */
  let hidden: string;
  beforeAll(async () => {
    ca = new PrivateCa(join(sandbox.folder, "ca"));
    server = await sandbox.startServer({ flags: ca.issue("127.0.0.1").flags });
    proxy = await startProxy(Number(new URL(server.url).port));
    hidden = await freeAddress();
  });
  afterAll(async () => {
    await sandbox.dispose();
    proxy.close();
  });

  async function muster(line: string): Promise<string> {
    const result = await sandbox.run(line.split(" "), { env: { ...server.env, ...ca.env } });
    expect(result, result.stderr).toMatchObject({ code: 0 });
    return result.stdout;
  }

  const joinAs = (name: string, env: NodeJS.ProcessEnv, url = server.url) =>
    sandbox.run(["agent", "join", "--name", name, "--data", join(sandbox.folder, name), "--url", url], {
      env: { ...server.env, ...ca.env, ...env },
    });

  it("installs, opens its doorbell, runs a task, joins a session and leaves, all through the proxy", async () => {
    const host = new InstalledAgent(sandbox, "a");
    const line = await muster(`node add --name a --allow-process --public-url https://${hidden} --ca ${ca.cert}`);
    expect(await host.shell(line, { HTTPS_PROXY: proxy.url })).toMatchObject({ code: 0, stderr: "" });

    await muster(`service create --name sleeper ${SLEEPER}`);
    await eventually(async () => expect(await muster("node inspect a")).toContain('"doorbell": true'));
    expect(await muster("exec sleeper -- echo inside")).toBe("inside\n");
    expect(await host.uninstall()).toMatchObject({ code: 0 });
    expect(await muster("node inspect a")).toContain('"status": "left"');
    expect(new Set(proxy.tunnels)).toEqual(new Set([hidden]));
  });

  it("goes direct to what NO_PROXY lists, and takes a proxy with no scheme as plain HTTP", async () => {
    const before = proxy.tunnels.length;
    expect(await joinAs("b", { HTTPS_PROXY: proxy.url, NO_PROXY: "example.com,127.0.0.1" })).toMatchObject({ code: 0 });
    expect(proxy.tunnels).toHaveLength(before);
    expect(await joinAs("c", { https_proxy: proxy.url.replace("http://", "") })).toMatchObject({ code: 0 });
    expect(proxy.tunnels).toHaveLength(before + 1);
  });

  it("checks the certificate against the control plane's address, not the proxy's", async () => {
    const byName = proxy.url.replace("127.0.0.1", "localhost");
    expect(await joinAs("d", { HTTPS_PROXY: byName })).toMatchObject({ code: 0 });
    const wrong = await joinAs("e", { HTTPS_PROXY: proxy.url }, "https://127.0.0.2");
    expectOneError(wrong, 1, "its certificate is for 127.0.0.1, not 127.0.0.2");
  });

  it("says what is wrong with a proxy, and never its password", async () => {
    const rude = createServer((socket) => socket.resume().end()).listen(0, "127.0.0.1");
    await once(rude, "listening");
    const refusals = {
      [`http://user:hunter2@${proxy.address}`]: `the proxy at http://${proxy.address} gave no tunnel: it answered HTTP 407`,
      [`http://user:hunter2%@${hidden}`]: "gave no tunnel: connect ECONNREFUSED",
      [`http://user:hunter2@127.0.0.1:${(rude.address() as AddressInfo).port}`]: "gave no tunnel",
      [`http://localhost:1/hunter2@${proxy.address}`]: "percent-encoded",
      [`socks5://user:hunter2@${proxy.address}`]: "HTTPS_PROXY must be",
    };
    for (const [HTTPS_PROXY, message] of Object.entries(refusals)) {
      const { code, stderr } = await joinAs("f", { HTTPS_PROXY, DEBUG: "*" });
      expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(message) });
      expect(stderr).not.toContain("hunter2");
    }
    rude.close();
  });
});
