import type { Page } from "playwright-core";
import { expect, it } from "vitest";
import type { ReportedTask } from "../../schemas/protocol/sync.ts";
import { aShop } from "./shop.ts";
import { button, column, confirm, describeInBrowser, fact, goTo, headline, link, region, soon } from "./stage.ts";

const update = { monitor: "0s" };

const redStates = (page: Page) => soon(() => page.locator("main .state.bad").allTextContents());
const gridRows = (page: Page) => soon(() => page.locator(".matrix th[scope=row]").allTextContents());

describeInBrowser("trouble", (newStage) => {
  it("keeps a crash loop first and red, whether or not its task runs at the moment", async () => {
    const stage = await newStage();
    let fate: Partial<ReportedTask> = {};
    const node = await stage.fakeNode("a", { outcome: ({ service }) => (service === "web" ? fate : undefined) });
    for (const name of ["api", "web"]) await stage.api.createService({ name, image: "app:1", update });
    await soon(() => stage.api.getService("web")).toMatchObject({ state: "converged" });
    const [overview, list, own] = [
      await stage.open(),
      await stage.open("/services"),
      await stage.open("/services/web"),
    ];

    for (const [state, restarts, count] of [
      ["running", 3, "1/1"],
      ["restarting", 4, "0/1"],
      ["running", 5, "1/1"],
    ] as const) {
      fate = { state, restarts, reason: "exited with code 137" };
      node.reportAgain();
      await redStates(own).toEqual(["crashing", `${state} (crash loop)`]);
      await soon(() => fact(own, "Recent restarts").innerText()).toBe(`${restarts}`);
      await gridRows(overview).toEqual([`webcrashing${count}`, "api1/1"]);
      await link(overview, "service web keeps crashing").waitFor();
      await soon(() => column(list, "Tasks")).toEqual([count, "1/1"]);
      await soon(() => column(list, "Recent restarts")).toEqual([`${restarts}`, "–"]);
      await redStates(list).toEqual(["crashing"]);
    }
  });

  it("shows a service that rolled back by itself in red, until that is dismissed", async () => {
    const stage = await newStage();
    const { api } = stage;
    await stage.fakeNode("a", {
      outcome: (_, template) => (template?.image === "app:bad" ? { state: "failed", exitCode: 3 } : undefined),
    });
    const web = { name: "web", update: { ...update, failureAction: "rollback" as const } };
    await api.createService({ name: "api", image: "app:1", update });
    await api.createService({ ...web, image: "app:1" });
    await soon(() => api.getService("web")).toMatchObject({ state: "converged" });
    await api.updateService({ ...web, image: "app:bad" });
    const page = await stage.open("/services");
    await soon(() => column(page, "State")).toEqual(["rolled back", "converged"]);
    await redStates(page).toEqual(["rolled back"]);
    await page.getByRole("searchbox").fill("rolled back");
    await soon(() => column(page, "Service")).toEqual(["web"]);

    await link(page, "web").click();
    await button(page, "Dismiss").click();
    await confirm(page, "Dismiss");
    await soon(() => page.locator(".title .state.good").allTextContents()).toEqual(["converged (rolled back)"]);
    await goTo(page, "Overview");
    await headline(page).toBe("Nothing is wrong");
  });

  it("shows a release that rolled back by itself in red, until that is dismissed", async () => {
    const stage = await newStage();
    const shop = await aShop(stage);
    await stage.api.applyStack("blog", { services: [{ name: "blog", image: "blog:1", update }] });
    await shop.apply({ tag: "2", migration: "bad", rollbackOnFailure: true });
    await shop.reaches(3, "succeeded");
    const page = await stage.open("/stacks");
    await soon(() => column(page, "State")).toEqual(["rolled back", "succeeded"]);
    await redStates(page).toEqual(["rolled back"]);
    await page.getByRole("searchbox").fill("rolled back");
    await soon(() => column(page, "Stack")).toEqual(["shop"]);

    await link(page, "shop").click();
    await button(page.locator(".notice.bad"), "Dismiss").click();
    await confirm(page, "Dismiss");
    await soon(() => region(page, "Current release").innerText()).toContain("dismissed");
    await goTo(page, "Overview");
    await headline(page).toBe("Nothing is wrong");
  });

  it("keeps a job that has failed red during its next run, and calls a run that waits queued", async () => {
    const stage = await newStage();
    let fate: Partial<ReportedTask> = { state: "failed", exitCode: 3 };
    await stage.fakeNode("a", { outcome: () => fate });
    const schedule = { cron: "0 3 29 2 *" };
    await stage.api.createService({
      name: "backup",
      mode: "job",
      image: "b:1",
      restart: { condition: "none" },
      schedule,
    });
    const page = await stage.open("/services/backup");
    const runNow = () =>
      button(page, "Run now")
        .click()
        .then(() => confirm(page, "Run now"));
    for (const failures of ["1", "2"]) {
      await runNow();
      await soon(() => fact(page, "Failed runs in a row").innerText()).toBe(failures);
    }
    fate = {};
    await runNow();
    await soon(() => page.locator(".title .state.bad").innerText()).toContain("(last run failed)");
    await runNow();
    await soon(() => fact(page, "Next run").innerText()).toBe("queued");
    await goTo(page, "Overview");
    await link(page, "service backup has failed with exit code 3, 2 runs in a row").waitFor();
  });

  it("doesn't call a drained node safe once it is down", async () => {
    const stage = await newStage({ pruneAfter: "1h" });
    const node = await stage.fakeNode("a");
    await stage.api.updateNode("a", { availability: "drain" });
    const page = await stage.open("/nodes/a");
    const drain = () => soon(() => region(page, "Drain").innerText());
    await drain().toBe("Drained: the host is safe to reboot");
    node.fallSilent();
    await drain().toMatch(/^The drain is unconfirmed\s+tasks may still be running there, since it is down$/);
    await goTo(page, "Nodes");
    await redStates(page).toEqual(["down", "drain (unconfirmed)"]);
    expect((await column(page, "Reason")).join()).toContain("tasks may still be running");
  });

  it("never says that nothing is wrong without a node, and says how to add one", async () => {
    const stage = await newStage();
    const page = await stage.open();
    await headline(page).toBe("No nodes yet");
    const node = await stage.fakeNode("a");
    await headline(page).toBe("Nothing is wrong");
    await node.leave();
    await headline(page).toBe("1 problem");
    expect(await region(page, "Problems").innerText()).toMatch(/there are no nodes.*muster node add/s);
    await button(region(page, "Add a host"), "Create a join token").waitFor();
  });

  it("counts a stack with a completed migration as whole", async () => {
    const stage = await newStage();
    await aShop(stage);
    const page = await stage.open();
    await gridRows(page).toEqual(["db1/1", "migrate1/1", "web3/3", "worker1/1"]);
    await goTo(page, "Stacks");
    await soon(() => column(page, "Tasks")).toEqual(["5/5"]);
  });
});
