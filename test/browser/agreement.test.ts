import type { Page } from "playwright-core";
import { expect, it } from "vitest";
import type { TestCluster } from "../e2e/cluster.ts";
import { eventually } from "../support/muster.ts";
import { column, describeInBrowser, fact, soon } from "./stage.ts";

/** What every view tells of a cluster with one service, `web`. Counts of zero are left out. */
interface Account {
  nodes: Record<string, number>;
  tasks: Record<string, number>;
  replicas: string;
}

function tally(states: (string | undefined)[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const state of states.map(String)) counts[state] = (counts[state] ?? 0) + 1;
  return counts;
}

async function fromOverview(page: Page): Promise<Account> {
  const counts = async (name: string) => {
    const items = await fact(page, name).getByRole("listitem").allTextContents();
    return Object.fromEntries(items.map((item) => item.split(" ")).map(([count, state]) => [state, Number(count)]));
  };
  const replicas = await page.locator(".matrix .replicas").innerText();
  return { nodes: await counts("Nodes"), tasks: await counts("Tasks"), replicas };
}

async function fromLists(nodes: Page, service: Page): Promise<Account> {
  return {
    nodes: tally(await column(nodes, "Status")),
    tasks: tally(await column(service, "State")),
    replicas: await fact(service, "Running").innerText(),
  };
}

async function fromCli(cluster: TestCluster): Promise<Account> {
  const [nodes = [], tasks = [], services = []] = await Promise.all(
    ["node ls", "service ps web", "service ls"].map((line) => cluster.table(line)),
  );
  return {
    nodes: tally(nodes.map((row) => row.STATUS)),
    tasks: tally(tasks.map((row) => row.STATE)),
    replicas: services[0]?.REPLICAS?.split(" ")[0] ?? "",
  };
}

async function fromApi({ api }: TestCluster): Promise<Account> {
  const [nodes, tasks, web] = await Promise.all([api.listNodes(), api.listTasks(), api.getService("web")]);
  return {
    nodes: tally(nodes.map(({ status }) => status)),
    tasks: tally(tasks.map(({ state }) => state)),
    replicas: `${web.running}/${web.desired}`,
  };
}

async function fromMetrics({ server, name }: TestCluster): Promise<Account> {
  const headers = { authorization: `Bearer ${server.adminToken}` };
  const text = await (await fetch(`${server.url}/v1/clusters/${name}/metrics`, { headers })).text();
  const samples = (family: string, label: string) => [
    ...text.matchAll(new RegExp(`^muster_${family}\\{.*\\b${label}="(\\w+)".*\\} (\\d+)$`, "gm")),
  ];
  const counts = (family: string, label: string) =>
    Object.fromEntries(
      samples(family, label).flatMap(([, key, count]) => (count === "0" ? [] : [[key, Number(count)]])),
    );
  const [running, desired] = ["running", "desired"].map((what) => samples(`service_${what}`, "service")[0]?.[2]);
  return { nodes: counts("nodes", "status"), tasks: counts("tasks", "state"), replicas: `${running}/${desired}` };
}

describeInBrowser("every view", (newStage) => {
  it("agrees while a node's task goes from running to lost, pruned and running", async () => {
    const stage = await newStage({ downAfter: "4s", pruneAfter: "1h" });
    const { cluster, api } = stage;
    const [, agent] = await Promise.all([cluster.join("a"), cluster.join("b")]);
    await api.createService({ name: "web", mode: "global", command: ["sleep", "600"] });
    // None of these is ever reloaded.
    const [overview, nodes, service] = [
      await stage.open(),
      await stage.open("/nodes"),
      await stage.open("/services/web"),
    ];

    async function expectEverywhere(cell: string, account: Account) {
      await soon(() => fromApi(cluster)).toEqual(account);
      await overview.getByRole("button", { name: `web on b: ${cell}` }).waitFor();
      await eventually(async () => {
        expect(await fromOverview(overview), "the overview").toEqual(account);
        expect(await fromLists(nodes, service), "the lists").toEqual(account);
      });
      expect(await fromCli(cluster), "the CLI").toEqual(account);
      expect(await fromMetrics(cluster), "the metrics").toEqual(account);
    }
    const whole = { nodes: { ready: 2 }, tasks: { running: 2 }, replicas: "2/2" };

    await expectEverywhere("running", whole);

    await agent.run.stop("SIGKILL");
    await expectEverywhere("lost", { nodes: { ready: 1, down: 1 }, tasks: { running: 1, lost: 1 }, replicas: "1/1" });
    expect(await service.locator(".title .state.bad").innerText()).toBe("converged (1 lost)");
    expect(await overview.locator(".matrix th[scope=row] .mark.bad").count()).toBe(1);

    await api.updateCluster({ pruneAfter: "1s" });
    await expectEverywhere("no task", { nodes: { ready: 1, down: 1 }, tasks: { running: 1 }, replicas: "1/1" });

    await cluster.join("b");
    await expectEverywhere("running", whole);
  });
});
