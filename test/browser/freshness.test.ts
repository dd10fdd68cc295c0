import type { Page } from "playwright-core";
import { expect, it } from "vitest";
import { button, describeInBrowser, fact, goTo, headline, linkIs, setHidden, soon } from "./stage.ts";

const filterOf = (page: Page) => page.locator("main").evaluate((main) => getComputedStyle(main).filter);

describeInBrowser("a page's freshness", (newStage) => {
  it("rests while hidden, and catches up when shown", async () => {
    const stage = await newStage();
    await stage.api.createService({ name: "web", image: "web:1" });
    const page = await stage.blankPage();
    await page.clock.install();
    const polling = page.waitForRequest(/changes\?cursor/);
    await stage.open("/services/web", { page });
    await polling;

    const requests: string[] = [];
    page.on("request", (request) => requests.push(request.url()));
    await Promise.all([page.waitForEvent("requestfailed"), setHidden(page, true)]);
    await stage.api.scaleService("web", 3);
    await page.clock.runFor("10:00");
    await linkIs(page, "connecting");
    expect(requests).toEqual([]);
    expect(await filterOf(page)).toBe("grayscale(1)");

    await setHidden(page, false);
    await soon(() => fact(page, "Running").innerText()).toBe("0/3");
    await linkIs(page, "live");
  });

  it("keeps a node's last sighting recent through heartbeats alone, on a browser whose clock is wrong", async () => {
    const stage = await newStage({ downAfter: "5s" });
    await stage.fakeNode("a");
    const page = await stage.blankPage();
    await page.clock.setSystemTime(Date.now() + 3_600_000);
    await stage.open("/nodes/a", { page });

    const lastSeen = fact(page, "Last seen").locator("time");
    const first = await lastSeen.getAttribute("datetime");
    await soon(() => lastSeen.getAttribute("datetime")).not.toBe(first);
    expect(await lastSeen.innerText()).toMatch(/^[0-4]s ago$/);
  });

  it("greys out when the control plane falls silent without closing a connection", async () => {
    const stage = await newStage();
    await stage.api.createService({ name: "web", image: "web:1" });
    const page = await stage.open("/services/web");
    const { run } = stage.cluster.server;

    run.signal("SIGSTOP", { group: true });
    try {
      await linkIs(page, "lost");
      expect(await page.getByRole("alert").innerText()).toContain("stopped answering");
      expect(await button(page, "Remove").isDisabled()).toBe(true);
    } finally {
      run.signal("SIGCONT", { group: true });
    }
    await linkIs(page, "live");
  });

  it("never shows one page under another's name while offline", async () => {
    const stage = await newStage();
    await stage.api.createService({ name: "web", image: "web:1" });
    const page = await stage.open("/services");
    await page.context().setOffline(true);
    await goTo(page, "Nodes");
    await soon(() => page.getByRole("main").innerText()).toMatch(/^Nodes\s+This page loads when/);
    expect(await page.getByRole("alert").innerText()).not.toContain("how things stood");
    await page.context().setOffline(false);
    await page.getByText("No nodes yet.").waitFor();
    await headline(page).toBe("Nodes");
  });

  it("doesn't know when a node was last seen that died while the control plane was away", async () => {
    const stage = await newStage({ pruneAfter: "1h" });
    const { server, sandbox } = stage.cluster;
    const node = await stage.fakeNode("a");
    const page = await stage.open("/nodes/a");
    await server.run.stop();
    node.fallSilent();
    // The file's later tests stop and start the server too.
    Object.assign(server, await sandbox.startServer({ listen: new URL(server.url).host }));
    await soon(() => fact(page, "Last seen").innerText()).toBe("unknown");
  });

  it("greys out when the control plane ends, and recovers when it is back", async () => {
    const stage = await newStage();
    const { server, sandbox } = stage.cluster;
    const page = await stage.open();
    expect(await filterOf(page)).toBe("none");

    await server.run.stop();
    await linkIs(page, "lost");
    expect(await page.getByRole("alert").innerText()).toMatch(
      /No contact with the control plane.*may no longer be true/,
    );
    expect(await filterOf(page)).toBe("grayscale(1)");

    await sandbox.startServer({ listen: new URL(server.url).host });
    await linkIs(page, "live");
    expect(await page.getByRole("alert").count()).toBe(0);
  });
});
