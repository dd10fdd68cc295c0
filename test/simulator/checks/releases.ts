// The checks of runs with releases. They know the stack of releases/site.ts, whose images are never used twice.

import { STACK } from "../releases/site.ts";
import type { World } from "../world/world.ts";
import { CanaryCheck } from "./canaries.ts";
import type { Ledger } from "./ledger.ts";
import { OrderCheck } from "./order.ts";
import { RollbackCheck } from "./rollbacks.ts";
import { ensure } from "./violation.ts";
import { writesAreKept } from "./writes.ts";

/** Adds to `enforceSafety`. Returns what brings the acknowledged specs up to date with automatic rollbacks. */
export function enforceReleases(world: World, ledger: Ledger): () => void {
  const { time, controlPlane, onStart } = world;
  const checks = [new OrderCheck(world), new CanaryCheck(world), new RollbackCheck(world)];
  const look = () => {
    for (const check of checks) check.look();
  };
  let commits = 0;
  const catchUp = () => {
    look();
    const { memory, database } = controlPlane;
    if (!memory || commits === database.commits) return;
    commits = database.commits;
    ledger.follow(memory);
    writesAreKept(world, memory);
    look();
  };

  world.listeners.push((call) => {
    for (const check of checks) check.hear(call);
  });
  ledger.onRollback = (isAutomatic) => {
    for (const check of checks) check.noteRollback(isAutomatic);
  };
  const starts: Parameters<World["onStart"]>[] = [];
  world.onStart = (host, container) => {
    onStart(host, container);
    starts.push([host, container]);
  };
  const { afterStep } = time;
  time.afterStep = () => {
    for (const [host, container] of starts.splice(0)) for (const check of checks) check.noteStart(container, host);
    catchUp();
    afterStep();
  };
  return catchUp;
}

export function checkReleasesEnd(world: World): void {
  const { state, reason } = world.call("listStacks").find(({ name }) => name === STACK)?.release ?? {};
  ensure(state !== "releasing" && state !== "held", "releases end", () => `the release is ${state}: ${reason}`);
}
