import type { Page } from "playwright-core";
import { expect, it } from "vitest";
import { aShop, MARKUP } from "./shop.ts";
import { button, column, confirm, describeInBrowser, dialogText, fact, goTo, link, region, soon } from "./stage.ts";

const rollBackStack = (page: Page) => button(page.locator(".title"), "Roll back").click();

describeInBrowser("releases", (newStage) => {
  it("shows what a release waits for and why it failed, and leads there from the overview", async () => {
    const stage = await newStage();
    const shop = await aShop(stage);
    await shop.apply({ tag: "2", migration: "slow" });
    const page = await stage.open("/services/web", { role: "read" });
    await soon(() => region(page, "Rollout").innerText()).toMatch(/^Revision 2 waits.*It begins after migrate/s);
    await fact(page, "Stack").getByRole("link").click();
    const current = () => region(page, "Current release").innerText();
    await soon(current).toMatch(/^Release 2 is under way.*waiting for migrate/s);
    expect(await button(page, "Roll back").count()).toBe(0);

    await shop.apply({ tag: "2", migration: "bad" });
    await goTo(page, "Overview");
    await link(page, "release 3 of stack shop has failed").click();
    await soon(current).toMatch(/^Release 3 has failed/);
    expect(await current()).toContain(MARKUP);
    expect(await column(region(page, "Releases"), "State")).toEqual(["failed", "overtaken", "succeeded"]);

    await shop.apply({ tag: "3", migration: "bad", rollbackOnFailure: true });
    await goTo(page, "Overview");
    await link(page, "release 4 of stack shop failed").click();
    await soon(current).toMatch(/^Release 4 failed, and was rolled back to release 1/);
    for (const [section, name] of [
      ["Stacks", "shop"],
      ["Services", "Stack shop"],
      ["Overview", "Stack shop"],
      ["Secrets", "shop"],
    ] as const) {
      await goTo(page, section);
      await link(page, name).click();
      await region(page, "Current release").waitFor();
    }
  });

  it("rolls a stack back by a plan that names secrets and homes, and only by the plan that it showed", async () => {
    const stage = await newStage();
    const { api } = stage;
    const shop = await aShop(stage);
    await shop.apply({ tag: "2", db: "2", password: "second" });
    await shop.reaches(2, "succeeded");
    const page = await stage.open("/stacks/shop", { role: "deploy" });
    await rollBackStack(page);
    await dialogText(page).toMatch(/^Roll back shop to release 1\?.*"web:2" → "web:1".*secret password goes back/s);
    await dialogText(page).toMatch(/db goes back too, but what it has written to/);
    await page.getByLabel("Keep the current secrets").check();
    await dialogText(page).not.toContain("secret password");

    await shop.apply({ tag: "3", db: "2", password: "second" });
    await soon(() => page.locator(".notice h2").innerText()).toBe("Release 3 has succeeded");
    await confirm(page, "Roll back");
    await dialogText(page).toMatch(/^Roll back shop to release 1\?.*"web:3" → "web:1".*The plan has changed/s);
    await shop.reaches(3, "succeeded");
    await confirm(page, "Roll back");
    await shop.reaches(4, "succeeded");
    expect((await api.getService("web")).image).toBe("web:1");
    expect(await api.listValues("secret")).toMatchObject([{ version: 2, staleServices: [] }]);

    await button(region(page, "Releases").getByRole("row", { name: /^2 / }), "Roll back").click();
    await dialogText(page).toMatch(/^Roll back shop to release 2\?/);
    await confirm(page, "Roll back");
    await soon(async () => (await api.getService("web")).image).toBe("web:2");
  });

  it("shows a hold everywhere, promotes only the revision that it named, and rolls another back", async () => {
    const stage = await newStage();
    const { api } = stage;
    const shop = await aShop(stage);
    await shop.apply({ tag: "2", canary: 1 });
    await shop.reaches(2, "held");
    const page = await stage.open("/stacks");
    expect(await column(page, "State")).toEqual(["held"]);
    await link(page, "shop").click();
    await soon(() => column(region(page, "Services"), "State")).toEqual(["held", "held", "converged", "converged"]);
    expect(await button(page, "Promote").count()).toBe(1);
    await goTo(page, "Overview");
    await soon(() => page.locator(".matrix th small").allTextContents()).toEqual(["held", "held"]);
    await link(page, "service web is held").click();
    const rollout = region(page, "Rollout");
    await soon(() => rollout.innerText()).toMatch(/^Revision 2 is held at 1 canary.*1 of 3 running/s);
    for (const width of [320, 375, 780, 900, 1_280]) {
      await page.setViewportSize({ width, height: 720 });
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
    }

    await button(page, "Promote").click();
    await shop.apply({ tag: "3", canary: 1 });
    await soon(() => page.locator(".notice h2").innerText()).toBe("Revision 3 is held at 1 canary");
    await confirm(page, "Promote");
    await dialogText(page).toMatch(/^Promote revision 2 of web\?.*has changed since you opened this/s);
    expect((await api.getService("web")).state).toBe("held");
    await confirm(page, "Cancel");
    await button(page, "Promote").click();
    await confirm(page, "Promote");
    await shop.reaches(3, "succeeded");

    await shop.apply({ tag: "4", canary: 1 });
    await button(rollout, "Roll back").click();
    await dialogText(page).toMatch(/^Roll back web to revision 3\?/);
    await confirm(page, "Roll back");
    await soon(() => api.getService("web")).toMatchObject({ image: "web:3", state: "converged" });
  });

  it("says which secrets a service's rollback takes back, and then names the service as on an old version", async () => {
    const stage = await newStage();
    const { api } = stage;
    await aShop(stage);
    await api.saveValue("secret", { name: "password", data: btoa("second") });
    const web = () => soon(() => api.getService("web"));
    await web().toMatchObject({ revision: 2, state: "converged" });
    const page = await stage.open("/services/web");
    const rollBackToFirst = () => button(region(page, "Revisions"), "Roll back").last().click();
    await rollBackToFirst();
    await dialogText(page).toMatch(/secret password: version 2 → 1.*It takes back secret password/s);
    await confirm(page, "Roll back");
    await web().toMatchObject({ revision: 3, state: "converged" });
    await goTo(page, "Overview");
    await link(page, "service web runs an old version of secret password").click();
    await fact(page, "Old versions").getByRole("link", { name: "secret password" }).click();
    await soon(() => column(page, "Used by")).toEqual(["webOn an old version: web"]);

    await page.goBack();
    await button(page, "Restart").click();
    await dialogText(page).toMatch(/same versions of its secrets.*tag is looked up again/s);
    await confirm(page, "Restart");
    await web().toMatchObject({ revision: 4, state: "converged", staleValues: ["secret password"] });
    await rollBackToFirst();
    await page.getByLabel("Keep the current secrets").check();
    await confirm(page, "Roll back");
    await web().toMatchObject({ revision: 5, staleValues: [] });
  });

  it("keeps a dialog open when its service goes, and spares another of the same name", async () => {
    const stage = await newStage();
    const web = { name: "web", image: "web:1" };
    await stage.api.createService(web);
    const page = await stage.open("/services/web");
    await button(page, "Remove").click();
    await stage.api.removeService("web");
    await page.getByText("Nothing to show").waitFor();
    await stage.api.createService(web);
    await confirm(page, "Remove");
    await dialogText(page).toContain("has changed since you opened this");
    expect(await stage.api.listServices()).toHaveLength(1);
  });

  it("reads a stack's logs, and names each line's service", async () => {
    const stage = await newStage();
    await stage.cluster.join("a");
    const services = ["api", "web"].map((name) => ({
      name,
      command: ["sh", "-c", `echo I am ${name}; exec sleep 600`],
    }));
    await stage.api.applyStack("shop", { services });
    const page = await stage.open("/stacks/shop");
    await button(page, "Show logs").click();
    const sources = () => page.getByRole("log").locator(".source").allTextContents();
    await soon(async () => (await sources()).sort()).toEqual(["api.1@a", "web.1@a"]);
  });
});
