import { appendFile, writeFile } from "node:fs/promises";
import { expect, it } from "vitest";
import { button, column, confirm, describeInBrowser, fact, goTo, region, setHidden, soon } from "./stage.ts";

const DIGEST = `sha256:${"ab".repeat(32)}`;
const MARKUP = '<img src=x onerror="alert(1)">';

describeInBrowser("daily work", (newStage) => {
  it("lists a node's orphaned volumes, and renews a service's", async () => {
    const stage = await newStage();
    const orphan = { name: "db.1.3f9c2a71b0de", service: "db", slot: "1", target: MARKUP, createdAt: Date.now() };
    await stage.fakeNode("a", { orphanedVolumes: [orphan] });
    await stage.fakeNode("b", { orphanedVolumes: [{ ...orphan, name: "elsewhere" }] });
    const listed = await region(await stage.open("/nodes/a"), "Orphaned volumes").innerText();
    for (const text of [orphan.name, MARKUP, "docker volume rm"]) expect(listed).toContain(text);
    expect(listed).not.toContain("elsewhere");

    await stage.api.createService({ name: "db", image: "db:1" });
    const page = await stage.open("/services/db");
    await button(page, "Restart").click();
    await page.getByLabel("Renew anonymous volumes").check();
    await page.getByRole("dialog").getByRole("button", { name: "Restart" }).click();
    await soon(async () => (await stage.api.serviceHistory("db")).at(-1)?.cause).toBe(
      "restarted, with new anonymous volumes",
    );
  });

  it("resumes and rolls back a paused rollout, and follows a drain", async () => {
    const stage = await newStage();
    const { api } = stage;
    await stage.fakeNode("a", {
      outcome: (_, template) =>
        template?.image === "web:2"
          ? { state: "restarting", restarts: 1, reason: "exited with code 7" }
          : { digest: DIGEST },
    });
    const web = { name: "web", update: { monitor: "0s" }, healthcheck: { tcp: { port: 80 }, interval: "5s" } };
    await api.createService({ ...web, image: "web:1" });
    await soon(async () => (await api.getService("web")).state).toBe("converged");
    const page = await stage.open("/services/web");
    expect(await fact(page, "Digest").textContent()).toBe(DIGEST);
    expect(await fact(page, "Health check").innerText()).toBe("TCP connection to port 80, every 5s");

    await api.updateService({ ...web, image: "web:2" });
    const rollout = region(page, "Rollout");
    await soon(() => rollout.innerText()).toMatch(/revision 2 is paused.*exited with code 7.*0 of 1 running/s);
    await button(page, "Resume").click();
    await confirm(page, "Resume");
    await soon(() => api.listEvents({ type: "rollout.resumed" })).toHaveLength(1);

    await button(page, "Roll back").click();
    await page.getByRole("dialog", { name: "Roll back web to revision 1?" }).waitFor();
    expect((await api.getService("web")).revision).toBe(2);
    await confirm(page, "Roll back");
    await soon(() => rollout.innerText()).toMatch(/^Rolled back from revision 2.*1 of 1 running/s);
    expect(await column(region(page, "Revisions"), "Image")).toEqual(["web:1", "web:2", "web:1"]);

    await api.createService({ name: "db", image: "db:1", mounts: [{ type: "volume", source: "data", target: "/d" }] });
    await region(page, "Tasks").getByRole("link", { name: "a", exact: true }).click();
    await button(page, "Drain").click();
    await page.getByLabel("Stop what remains after").fill("2h");
    await confirm(page, "Drain");
    const drain = region(page, "Drain");
    await soon(() => drain.innerText()).toMatch(/^Draining.*web\.1 has nowhere to go.*Stranded: db can't move/s);
    const deadline = (await api.getNode("a")).drain?.deadline ?? "";
    expect(await drain.locator("time").getAttribute("datetime")).toBe(deadline);
    expect(Date.parse(deadline)).toBeGreaterThan(Date.now() + 3_600_000);
    await stage.fakeNode("b");
    await soon(() => drain.innerText()).toContain("safe to reboot");
  });

  it("reads logs only while asked and in view, as text, and names a node that is missing", async () => {
    const stage = await newStage({ downAfter: "3s", pruneAfter: "1h" });
    const file = `${stage.cluster.sandbox.folder}/output`;
    await writeFile(file, `${MARKUP}\n`);
    await stage.cluster.join("a");
    const silent = await stage.fakeNode("b", { host: { runtimes: [{ name: "process", healthy: true }] } });
    await stage.api.createService({ name: "web", mode: "global", command: ["tail", "-f", file] });
    await soon(async () => (await stage.api.getService("web")).running).toBe(2);
    silent.fallSilent();

    const page = await stage.blankPage();
    const readers = { opened: 0, closed: 0 };
    page.on("request", (request) => {
      if (request.url().endsWith("/logs")) readers.opened++;
      if (request.method() === "DELETE") readers.closed++;
    });
    await stage.open("/services/web", { role: "read", page });
    expect(readers.opened).toBe(0);

    const lines = () => page.getByRole("log").locator("samp").allTextContents();
    await button(page, "Show logs").press("Enter");
    await soon(lines).toEqual([MARKUP]);
    await appendFile(file, "\u001b[31mred\u001b[0m\tand \u202eturned\n");
    await soon(lines).toEqual([MARKUP, "red\tand \\u202eturned"]);
    await page.getByText("Lines from b are missing").waitFor();

    await setHidden(page, true);
    await soon(() => readers).toEqual({ opened: 1, closed: 1 });
    await appendFile(file, "unseen\n");
    await setHidden(page, false);
    await soon(async () => (await lines()).slice(1)).toEqual(["red\tand \\u202eturned", "unseen"]);

    await page.getByLabel("Previous failure").check();
    await page.getByText("No lines from a failed container").waitFor();
    await soon(() => readers).toEqual({ opened: 3, closed: 3 });
  });

  it("groups a stack, lists its secret without the content, and runs its job", async () => {
    const stage = await newStage();
    const { api } = stage;
    await Promise.all([
      stage.fakeNode("a", { host: { labels: { disk: "big" } }, outcome: () => ({ state: "failed", exitCode: 3 }) }),
      stage.fakeNode("b"),
    ]);
    await api.createService({ name: "alone", image: "app:1", replicas: 0 });
    await api.saveRegistry({ host: "ghcr.io", username: "deployer", password: "hunter2" });
    await api.applyStack("shop", {
      secrets: [{ name: "key", data: btoa("hunter2") }],
      services: [
        {
          name: "backup",
          mode: "global-job",
          image: "backup:1",
          constraints: ["node.labels.disk==big"],
          schedule: { cron: "0 3 29 2 *" },
          secrets: [{ source: "key" }],
        },
      ],
    });

    const page = await stage.open("/secrets");
    expect(await column(region(page, "Secrets"), "Version")).toEqual(["1"]);
    expect(await column(page, "Registry")).toEqual(["ghcr.io"]);
    expect(await page.content()).not.toMatch(new RegExp(`hunter2|${btoa("hunter2")}`));

    await region(page, "Secrets").getByRole("link", { name: "backup" }).click();
    const nextRun = await fact(page, "Next run").locator("time").getAttribute("datetime");
    expect(nextRun).toBe((await api.getService("backup")).job?.nextRunAt);
    await button(page, "Run now").click();
    await confirm(page, "Run now");
    await soon(() => fact(page, "Exit code").innerText()).toBe("3");
    expect(await column(region(page, "Runs"), "Task")).toEqual(["backup.a.run1"]);

    const grouped = ["In trouble", "backup", "No stack", "alone"];
    await goTo(page, "Services");
    await soon(() => page.locator(".list tbody :is(th, td:first-child > * > a)").allTextContents()).toEqual(grouped);
    await goTo(page, "Overview");
    await soon(() => page.locator(".matrix tbody :is(.group, .name)").allTextContents()).toEqual(grouped);
    await page.locator(".cell.hole").press("ArrowDown");
    expect(await page.locator(":focus").getAttribute("title")).toBe("alone on b: no task");
  });
});
