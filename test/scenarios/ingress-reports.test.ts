import { describe, expect, it, vi } from "vitest";
import { anIngress, domains, SHOP, serve } from "./ingress.ts";
import { aWorld } from "./world.ts";

const kinds = (findings) => findings.map(({ kind }) => kind);
const warnings = (world) => kinds(world.call("getStatus").warnings);

async function aFailingDomain() {
  const world = await anIngress();
  world.call("createWebhook", { name: "chat", origin: "https://chat", sealedTarget: "" });
  world.internet.records.set(SHOP, ["elsewhere"]);
  await serve(world);
  const told = () => world.controlPlane.receiver.messages.flatMap(({ alerts }) => alerts);
  return { world, told };
}

describe("a failing domain", () => {
  it("is in the status and the metrics at once, and in an alert after a while, and so is its recovery", async () => {
    const { world, told } = await aFailingDomain();
    const failing = `domain_failing{cluster="default",host="${SHOP}",path="/",service="web"}`;
    expect(world.call("getStatus").problems).toMatchObject([{ kind: "domain-failing", service: "web" }]);
    expect(world.call("getMetrics")).toContain(`${failing} 1`);
    expect(told()).toEqual([]);
    await world.advance("65s");
    expect(told()).toMatchObject([{ type: "domain.failing", names: [SHOP] }]);

    world.internet.records.clear();
    await world.advance("2m");
    expect(told().slice(1)).toMatchObject([{ type: "domain.recovered", names: [SHOP] }]);
    const expiry = Math.floor(Date.parse(domains(world)[0].certificate.expiresAt) / 1_000);
    expect(world.call("getMetrics")).toContain(`${failing} 0`);
    expect(world.call("getMetrics")).toContain(`timestamp_seconds{cluster="default",host="${SHOP}"} ${expiry}`);
    expect(world.call("getStatus").healthy).toBe(true);
  });

  it("hasn't recovered when the ingress is turned off", async () => {
    const { world, told } = await aFailingDomain();
    world.internet.records.clear();
    await world.advance("30s");
    world.internet.caIsUp = false;
    world.enableIngress({ acmeDirectory: "https://other.test/directory" });
    await world.advance("75s");
    world.disableIngress();
    await world.advance("20s");
    expect(told().map(({ type }) => type)).toEqual(["domain.failing"]);
    expect(warnings(world)).toContain("ingress-off");
  });
});

describe("a drain", () => {
  it("warns about DNS only for a node that has a proxy", async () => {
    const world = await aWorld(["a", "b", "c"]);
    world.enableIngress({ constraints: ["node.name!=c"] });
    await serve(world);
    const drain = (node) => world.call("updateNode", { node, availability: "drain" }).drain.servedDomains;
    expect([drain("c"), warnings(world).includes("proxy-drained")]).toEqual([undefined, false]);
    expect([drain("b"), warnings(world).includes("proxy-drained")]).toEqual([true, true]);
  });
});

describe("an idle ingress", () => {
  async function costOfHalfAnHour(hasIngress: boolean) {
    const world = await aWorld(["a", "b"], { downAfter: "30s" });
    if (hasIngress) world.enableIngress();
    await serve(world);
    await world.advance("2m");
    expect(domains(world)[0].state).toBe(hasIngress ? "ready" : "pending");
    await world.advance("1m");
    const { controlPlane } = world;
    const { alarmsSet } = controlPlane;
    const exec = vi.spyOn(controlPlane.database, "exec");
    const requests = world.hosts.map(({ link }) => link.record());
    await world.advance("30m");
    const writes = exec.mock.calls.filter(([query]) => /^\s*(INSERT|UPDATE|DELETE)/.test(query));
    return { requests: requests.flat().length, alarms: controlPlane.alarmsSet - alarmsSet, writes: writes.length };
  }

  // Without doorbells, or with failing ones, the counts depend on chance.
  it.skipIf(process.env.DOORBELLS)("costs no more requests, alarms or writes than none", async () => {
    const [without, withIt] = [await costOfHalfAnHour(false), await costOfHalfAnHour(true)];
    expect(withIt.requests).toBe(without.requests);
    expect(withIt.writes).toBeLessThanOrEqual(without.writes);
    // Alarms follow the nodes' pings, whose phases differ between the two.
    expect(withIt.alarms).toBeLessThanOrEqual(without.alarms * 1.05);
  });
});
