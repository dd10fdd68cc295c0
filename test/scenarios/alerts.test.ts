import { describe, expect, it } from "vitest";
import { aWorld, deploy } from "./world.ts";

async function aWatchedWorld(hosts) {
  const world = await aWorld(hosts);
  world.call("createWebhook", { name: "chat", origin: "https://chat", sealedTarget: "" });
  const { receiver } = world.controlPlane;
  const told = () => receiver.messages.map(({ text }) => text.replace("Muster cluster default: ", ""));
  return { world, receiver, told };
}

describe("a webhook", () => {
  it("hears that a node is down, and that it is back, but not that one left", async () => {
    const { world, told } = await aWatchedWorld(["a", "b"]);
    world.host("a").cut();
    void world.host("b").leave();
    await world.advance("16s");
    world.host("a").heal();
    await world.advance("15s");
    expect(told()).toEqual(["node a is down", "node a is back"]);
  });

  it("gets one message when a hundred nodes fail together", async () => {
    const { world, receiver, told } = await aWatchedWorld([]);
    world.time.afterStep = () => {};
    for (let index = 1; index <= 100; index++) {
      world.addHost(`n${index}`);
      await world.advance("70ms");
    }
    for (const host of world.hosts) host.powerOff();
    await world.advance("1m");
    expect(told()).toEqual([
      expect.stringMatching(/^the brake is on: .*; 100 nodes are down: n1, n2, n3, n4, n5 and 95 more$/),
    ]);
    expect(receiver.messages[0].alerts[1].names).toHaveLength(100);
    await world.advance("5m");
    expect(told()[1]).toBe("the brake is off");
  });

  it("hears of a service that is short for a while, and of its recovery, but not of a deploy", async () => {
    const { world, told } = await aWatchedWorld(["a"]);
    await deploy(world, { name: "fine" });
    await deploy(world, { name: "web", image: "missing:1" });
    await world.advance("55s");
    world.controlPlane.loseMemory();
    expect(told()).toEqual([]);
    // Time that was being measured when memory was lost may not count.
    await world.advance("50s");
    await deploy(world, { name: "web" });
    await world.advance("22s");
    expect(told()).toEqual(["service web is short of its count", "service web has recovered"]);
  });

  it("hears once of a crash loop, though its task runs for seconds at a time", async () => {
    const { world, told } = await aWatchedWorld(["a"]);
    const { engine } = world.host("a");
    engine.onStart = (container) => world.time.after(3_000, () => engine.exit(container, 1));
    world.apply({ name: "web" });
    await world.advance("10m");
    expect(told()).toEqual(["service web keeps crashing", "service web is short of its count"]);
  });

  it("gets its messages in order once it is back, though the control plane restarted meanwhile", async () => {
    const { world, receiver, told } = await aWatchedWorld(["a"]);
    receiver.isUp = false;
    world.host("a").cut();
    await world.advance("20s");
    world.controlPlane.loseMemory();
    world.host("a").heal();
    await world.advance("1m");
    expect(world.call("listWebhooks")).toMatchObject([{ pending: 2, lastError: "it didn't answer in time" }]);
    receiver.isUp = true;
    await world.advance("2m");
    expect(told()).toEqual(["node a is down", "node a is back"]);
    expect(world.call("listWebhooks")).toMatchObject([{ pending: 0, lastError: null }]);
  });

  it("that is dead gets ten tries, and a bounded queue", async () => {
    const { world, receiver } = await aWatchedWorld([]);
    receiver.isUp = false;
    world.call("testWebhook", { name: "chat" });
    await world.advance("3h");
    expect([receiver.attempts, world.controlPlane.alarmAt]).toEqual([10, null]);
    expect(world.events("webhook.failed")).toHaveLength(1);
    for (let count = 0; count < 50; count++) world.call("testWebhook", { name: "chat" });
    expect(world.call("listWebhooks")).toMatchObject([{ pending: 20 }]);
  });
});

describe("status and metrics", () => {
  it("name what is wrong, worst first, and count as the lists do", async () => {
    const world = await aWorld(["a", "b"]);
    await deploy(world, { name: "logs", mode: "global" });
    expect(world.call("getStatus")).toMatchObject({ healthy: true, problems: [] });

    const { engine } = world.host("a");
    engine.exit(engine.running()[0], 1);
    await deploy(world, { name: "gpu", mode: "global", constraints: ["node.labels.gpu==yes"] });
    await deploy(world, { name: "web", replicas: 2, maxReplicasPerNode: 1 });
    world.host("b").cut();
    await world.advance("11s");
    const status = world.call("getStatus");
    expect(status.problems.map(({ message }) => message)).toEqual([
      "node b is down",
      "service gpu runs nowhere",
      "service web runs 1 of 2 tasks",
    ]);
    expect(status.tasks).toMatchObject({ running: 2, lost: 2, pending: 1 });
    expect(world.call("getGrid").services[1].cells).toEqual([
      { node: 0, state: "running", tasks: 1 },
      { node: 1, state: "lost", tasks: 1 },
    ]);

    world.controlPlane.loseMemory();
    expect(world.call("getMetrics").split("\n")).toEqual(
      expect.arrayContaining([
        'muster_nodes{cluster="default",status="down"} 1',
        'muster_service_running{cluster="default",service="web"} 1',
        'muster_service_desired{cluster="default",service="web"} 2',
        'muster_tasks{cluster="default",service="web",state="pending"} 1',
        'muster_service_restarts_total{cluster="default",service="logs"} 1',
      ]),
    );
  });

  it("show how late the alarm was", async () => {
    const world = await aWorld(["a"], { polling: true });
    const { controlPlane, time } = world;
    controlPlane.freeze(controlPlane.alarmAt + 1_500 - time.now);
    await time.run(controlPlane.alarmAt + 1_501 - time.now);
    expect(world.call("getMetrics")).toContain('muster_alarm_lateness_seconds{cluster="default"} 1.5\n');
  });
});
