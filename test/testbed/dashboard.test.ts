import { writeFile } from "node:fs/promises";
import type { Browser, Page } from "playwright-core";
import { quote } from "shlex";
import { beforeAll, expect, it } from "vitest";
import { CHROMIUM, launchChromium } from "../browser/chromium.ts";
import { blankPage, button, column, fact, goTo, headline, linkIs, region, soon } from "../browser/stage.ts";
import type { Cluster } from "./support/cluster.ts";
import { describeScenarios } from "./support/scenario.ts";
import { HUB_ADDRESS, REGISTRY, WEB } from "./support/testbed.ts";

const needs = { label: "dashboard", hosts: 1, programs: ["chromium"] };

describeScenarios("the dashboard, on a real engine", needs, ({ testbed, hosts: [host], controlPlane, aCluster }) => {
  let browser: Browser;
  beforeAll(async () => {
    // The control plane can be reached only from within the testbed.
    const executablePath = `${testbed.folder}/chromium`;
    const command = [...testbed.hub.prefix, CHROMIUM ?? ""].map(quote).join(" ");
    await writeFile(executablePath, `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o755 });
    browser = await launchChromium({ executablePath, address: HUB_ADDRESS });
    return () => browser.close();
  });

  async function aClusterWithHost(): Promise<Cluster> {
    const cluster = await aCluster({ pruneAfter: "1h" });
    await cluster.muster("cluster", "update", "--down-after=30s");
    await cluster.join(host);
    return cluster;
  }

  async function open(cluster: Cluster, path: string): Promise<Page> {
    const page = await blankPage(browser);
    await page.goto(`${controlPlane.url}/clusters/${cluster.name}${path}`);
    await page.getByLabel("Token").fill(await cluster.muster("token", "create", "--role=read"));
    await page.getByLabel("Send it over plain HTTP").check();
    await button(page, "Sign in").click();
    await linkIs(page, "live");
    return page;
  }

  it("shows a pull that fails, in the engine's words", async () => {
    const cluster = await aClusterWithHost();
    await cluster.deploy("web", "--detach", `${REGISTRY}/web:absent`);
    const page = await open(cluster, "/services/web");
    await soon(async () => (await column(region(page, "Tasks"), "Reason")).join()).toMatch(
      /web:absent.*(not found|unknown)/,
    );
    await page.locator(".title .state.bad").waitFor();
    await goTo(page, "Overview");
    await headline(page).toBe("1 problem");
  });

  it("shows the digest that the engine runs", async () => {
    const cluster = await aClusterWithHost();
    await cluster.deploy("web", WEB);
    const page = await open(cluster, "/services/web");
    const [, digest] = (await host.docker("image", "inspect", "--format={{index .RepoDigests 0}}", WEB)).split("@");
    await soon(() => fact(page, "Digest").textContent()).toBe(digest);
  });

  it("shows a container's lines with the engine's times, and marks standard error", async () => {
    const cluster = await aClusterWithHost();
    await cluster.deploy("web", WEB, "sh", "-c", "echo out; echo err >&2; exec serve");
    const page = await open(cluster, "/services/web");
    await button(page, "Show logs").click();
    const log = page.getByRole("log");
    await soon(() => log.locator(".stderr samp").allTextContents()).toEqual(["err"]);
    await soon(() => log.locator(".stdout samp").allTextContents()).toEqual(["out"]);
    const [id = ""] = await host.running("web");
    const [time = ""] = (await host.docker("logs", "--timestamps", id)).split(" ");
    expect(Date.parse((await log.locator(".stdout time").getAttribute("datetime")) ?? "")).toBe(Date.parse(time));
  });

  it("recovers from a restart of the control plane, with each line of a log once", async () => {
    const cluster = await aClusterWithHost();
    await cluster.deploy("web", WEB, "sh", "-c", "echo before; exec serve");
    const page = await open(cluster, "/services/web");
    const lines = () => soon(() => page.getByRole("log").locator("samp").allTextContents());
    await button(page, "Show logs").click();
    await lines().toEqual(["before"]);
    const [id = ""] = await host.running("web");

    await controlPlane.kill();
    await linkIs(page, "lost");
    await host.docker("exec", id, "sh", "-c", "echo meanwhile >/proc/1/fd/1");
    await controlPlane.start();
    await linkIs(page, "live");
    await lines().toEqual(["before", "meanwhile"]);
    await cluster.muster("service", "scale", "web=2");
    await soon(() => fact(page, "Running").innerText()).toBe("2/2");
    expect(await host.running("web")).toContain(id);
  });
});
