import type { Page } from "playwright-core";
import { expect, it } from "vitest";
import { aShop } from "./shop.ts";
import {
  button,
  column,
  confirm,
  describeInBrowser,
  dialogText,
  fact,
  goTo,
  headline,
  holdRequests,
  link,
  region,
  soon,
} from "./stage.ts";

const WEB = { name: "web", image: "web:1", update: { monitor: "0s" } };

const focus = (page: Page) =>
  soon(() =>
    page.evaluate(() =>
      document.activeElement?.matches("button") ? document.activeElement.textContent : document.activeElement?.tagName,
    ),
  );

describeInBrowser("actions", (newStage) => {
  it("offer no Cancel once under way, and don't pull the page away after their dialog has closed", async () => {
    const stage = await newStage();
    await stage.api.createService(WEB);
    const page = await stage.open("/services/web");
    const { release } = await holdRequests(page, "DELETE");
    await button(page, "Remove").click();
    await confirm(page, "Remove");
    await dialogText(page).toContain("Closing this doesn't stop it");
    expect(await button(page, "Cancel").count()).toBe(0);
    await confirm(page, "Close");
    await goTo(page, "Events");
    await headline(page).toBe("Events");
    release();
    await page.getByText("service web was removed").waitFor();
    expect(page.url()).toBe(stage.address("/events"));
  });

  it("show an error that comes after their dialog has closed, on whatever page", async () => {
    const stage = await newStage();
    await stage.fakeNode("a");
    const page = await stage.open("/nodes/a");
    const { release } = await holdRequests(page, "DELETE");
    await button(page, "Remove").click();
    await confirm(page, "Remove");
    await page.keyboard.press("Escape");
    await goTo(page, "Services");
    release();
    await soon(() => page.getByRole("alert").innerText()).toContain("“Remove a” failed: node a is ready, not down");
    await button(page.getByRole("alert"), "Close").click();
    await page.getByRole("alert").waitFor({ state: "detached" });
  });

  it("spare a host that has taken a node's name", async () => {
    const stage = await newStage();
    await stage.fakeNode("a");
    const page = await stage.open("/nodes/a");
    await button(page, "Remove").click();
    await page.getByLabel("Force").check();
    await stage.api.removeNode("a", { force: true });
    await stage.fakeNode("a");
    await confirm(page, "Remove");
    await dialogText(page).toContain("There is no node");
    expect(await stage.api.listNodes()).toHaveLength(1);
  });

  it("spare a service that takes the name while the request is on its way", async () => {
    const stage = await newStage();
    await stage.api.createService(WEB);
    const page = await stage.open("/services/web");
    const { arrived, release } = await holdRequests(page, "DELETE");
    await button(page, "Remove").click();
    await Promise.all([confirm(page, "Remove"), arrived]);
    await stage.api.removeService("web");
    await stage.api.createService(WEB);
    release();
    await dialogText(page).toContain("has changed since you opened this");
    expect(await stage.api.listServices()).toHaveLength(1);
  });

  it.each(["/services/web", "/stacks/shop"])(
    "keep Roll back open on %s when a release arrives, and refuse even one that the request crosses",
    async (path) => {
      const stage = await newStage();
      const shop = await aShop(stage);
      await shop.apply({ tag: "2" });
      await shop.reaches(2, "succeeded");
      const page = await stage.open(path);
      const { arrived, release } = await holdRequests(page, "POST");
      await button(page, "Roll back").first().click();
      await Promise.all([confirm(page, "Roll back"), arrived]);
      await shop.apply({ tag: "3" });
      await soon(() => page.getByRole("main").textContent()).toContain("web:3");
      release();
      await dialogText(page).toMatch(/^Roll back \w+ to \w+ 1\?.*has changed since you opened this/s);
      expect((await stage.api.getService("web")).image).toBe("web:3");
    },
  );

  it("preview only a whole number of replicas, and say in words what a field needs", async () => {
    const stage = await newStage();
    await stage.api.createService(WEB);
    const page = await stage.open("/services/web");
    await button(page, "Scale").click();
    for (const text of ["2.5", "-1", "", "1e2", "99999999"]) {
      await page.getByLabel("Replicas").fill("2");
      await dialogText(page).toContain("This adds 1 replica.");
      await page.getByLabel("Replicas").fill(text);
      await dialogText(page).toMatch(/Replicas\s+Enter a whole number from 0 to [\d,]+\.\s+Cancel/);
      await confirm(page, "Scale");
    }
    await page.getByLabel("Replicas").fill("3");
    await confirm(page, "Scale");
    await soon(() => stage.api.getService("web")).toMatchObject({ desired: 3, version: 2 });
  });

  it("give the focus back to their button, or to the page if that has gone", async () => {
    const stage = await newStage();
    await stage.fakeNode("a");
    const page = await stage.open("/nodes/a");
    await button(page, "Remove").press("Enter");
    await confirm(page, "Remove");
    await dialogText(page).toContain("not down");
    await focus(page).toBe("Cancel");
    await page.keyboard.press("Escape");
    await focus(page).toBe("Remove");

    await button(page, "Drain").press("Enter");
    await confirm(page, "Drain");
    await button(page, "Activate").waitFor();
    await focus(page).toBe("MAIN");
  });

  it("say why a drain is stuck, and change its deadline", async () => {
    const stage = await newStage();
    await stage.fakeNode("a");
    await stage.api.createService(WEB);
    await soon(() => stage.api.getService("web")).toMatchObject({ state: "converged" });
    await stage.api.updateNode("a", { availability: "drain", drainDeadline: "1d" });
    const page = await stage.open("/nodes");
    await soon(async () => (await column(page, "Reason")).join()).toContain("web.1 has nowhere to go");
    await link(page, "a").click();
    await soon(() => region(page, "Drain").innerText()).toContain("web.1 has nowhere to go");

    await button(page, "Change deadline").click();
    for (const text of ["5", "8d"]) {
      await page.getByLabel("Stop what remains after").fill(text);
      await confirm(page, "Change deadline");
      await dialogText(page).toMatch(/after\s+Enter a time such as 30s, 5m or 2h, of at most 7d\.\s+Cancel/);
    }
    await page.getByLabel("Stop what remains after").fill("0s");
    await confirm(page, "Change deadline");
    await soon(() => region(page, "Drain").innerText()).toContain("safe to reboot");
    expect(await fact(page, "Running").innerText()).toBe("0/0");
  });
});
