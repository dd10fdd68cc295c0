import { TABLES } from "../../../worker/core/state/records.ts";
import type { World } from "../world/world.ts";
import { ensure } from "./violation.ts";

/** Compares every record, and the size of every stored table, before and after. */
export function checkDryRun(world: World, dryRun: () => void): void {
  const { controlPlane } = world;
  const contents = () => [
    ...TABLES.map((table) => `${table} ${JSON.stringify([...(controlPlane.memory?.read(table) ?? [])].sort(byKey))}`),
    `rows ${JSON.stringify(controlPlane.database.sizes())}`,
  ];
  // Any request first does what has fallen due.
  world.call("getCluster");
  const before = contents();
  dryRun();
  const changed = contents().find((text, index) => text !== before[index]);
  ensure(!changed, "a dry run changes nothing", () => `it left ${changed}`);
}

const byKey = ([a]: readonly [string, unknown], [b]: readonly [string, unknown]) => (a < b ? -1 : 1);
