import { expect, it } from "vitest";
import { aShop, release, shop } from "./shop.ts";
import { aWorld } from "./world.ts";

it.each(["remove", "update", "scale", "restart", "rollback", "resume", "promote", "dismiss", "rebalance"])(
  "refuses to %s a service that isn't the one that the caller read",
  async (verb) => {
    const world = await aWorld([]);
    world.apply({ name: "web" });
    const { id, spec } = world.service("web");
    world.call("removeService", { name: "web", ifId: id, ifVersion: 1 });
    world.call("createService", spec);
    const attempt = (expected) => () => world.call(`${verb}Service`, { name: "web", spec, replicas: 2, ...expected });
    expect(attempt({ ifId: id, ifVersion: 1 })).toThrow("it was removed and created again");
    expect(attempt({ ifVersion: 2 })).toThrow("it is at version 1, not 2");
    expect(world.service("web").version).toBe(1);
  },
);

it.each(["rollback", "dismiss"])("refuses a stack's %s once another release is current", async (verb) => {
  const world = await aShop();
  await release(world, shop(2));
  expect(() => world.call(`${verb}Stack`, { name: "shop", ifRelease: 1 })).toThrow("release 1 isn't its current one");
});
