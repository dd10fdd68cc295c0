import { expect, it } from "vitest";
import { MAX_ASKED_NAMES } from "../../../schemas/protocol/mesh.ts";
import { AskedNames, FORGET_AFTER_MS, MAX_MISSES, MISS_EVERY_MS } from "./asked-names.ts";
import { ManualClock } from "./resolver.fixture.ts";

/** With a control plane to which only names that start with `real` mean a service. */
function aList(resumed: Record<string, string[]> = {}) {
  const [clock, syncs] = [new ManualClock(), [] as string[][]];
  const asked: AskedNames = new AskedNames(clock, () => {
    syncs.push(asked.names);
    asked.hear(Object.fromEntries(asked.names.map((name) => [name, name.startsWith("real") ? [name] : []])));
  });
  asked.hear(resumed);
  function use(name: string, asker = "web") {
    void asked.ask(name, asker);
    clock.advance(25);
  }
  return { asked, clock, syncs, use };
}

const numbered = (prefix: string, count: number) => Array.from({ length: count }, (_, index) => `${prefix}${index}`);

it("asks about names that come together in one sync, and about none twice", () => {
  const { asked, syncs, use } = aList();
  void asked.ask("real", "web");
  for (const name of ["typo", "typo", "real", "not a name"]) use(name);
  expect(syncs).toEqual([["real", "typo"]]);
});

it("stops syncing for a service that looks up random names, but not for others, nor for real names", () => {
  const { asked, clock, syncs, use } = aList();
  for (const name of numbered("random", 1_000)) use(name);
  expect(syncs).toHaveLength(MAX_MISSES);
  for (const name of numbered("real", 100)) use(name, "api");
  expect(asked.names).toHaveLength(MAX_MISSES + 100);
  clock.advance(MISS_EVERY_MS);
  use("real-late");
  expect(asked.names).toContain("real-late");
});

it("never lets a new name push out one that is in use", () => {
  const { asked, clock, use } = aList();
  const real = numbered("real", MAX_ASKED_NAMES - 1);
  for (const name of real) use(name);
  for (const name of numbered("random", 500)) use(name, name);
  expect(asked.names).toEqual([...real, "random499"].sort());
  use("real-last");
  use("real-refused");
  expect(asked.names).toEqual([...real, "real-last"].sort());

  clock.advance(3_600_000);
  asked.touch("real0");
  use("real-new");
  expect(asked.names).toEqual([...real.filter((name) => name !== "real1"), "real-last", "real-new"].sort());
});

it("takes up an earlier run's names, and forgets for good those that go unused", () => {
  const held = { real1: ["real1"], real2: ["real2"] };
  const { asked, clock, syncs } = aList(held);
  expect(asked.names).toEqual(["real1", "real2"]);
  clock.advance(FORGET_AFTER_MS / 2);
  asked.touch("real2");
  clock.advance(FORGET_AFTER_MS / 2 + 100);
  asked.hear(held);
  expect([asked.names, syncs.at(-1)]).toEqual([["real2"], ["real2"]]);
});
