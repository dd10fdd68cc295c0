import { expect, it } from "vitest";
import type { Grid } from "../../schemas/api/status.ts";
import type { TaskState } from "../../schemas/api/task.ts";
import { arrange, cellAt, inOrderFor } from "./arrange.ts";

const nodes = ["n-1", "n-10", "n-2", "n-3"].map((name) => ({ name, status: "ready", availability: "active" }));

/** Each service is its mode and then, for each of `nodes`, the state there if it has a task. */
function gridOf(...services: [string, ...(TaskState | null)[]][]) {
  return {
    nodes,
    services: services.map(([mode, ...states], index) => ({
      name: `service-${index}`,
      mode,
      state: "converged",
      stack: null,
      cells: states.flatMap((state, node) => (state ? { node, state, tasks: 1 } : [])),
    })),
  } as Grid;
}

it("keeps each cell with its node while it puts nodes in natural order", () => {
  const { rows, columns } = arrange(gridOf(["replicated", null, "failed", "running", null]));
  expect(columns.map((column) => [column.name, ...rows.map((row) => cellAt(row, column).state)])).toEqual([
    ["n-1", undefined],
    ["n-2", "running"],
    ["n-3", undefined],
    ["n-10", "failed"],
  ]);
});

it("puts trouble and then holes first, but only where not all fit", () => {
  const { columns } = arrange(gridOf(["global", "running", "restarting", "running", null]));
  const namesFor = (room: number) => inOrderFor(room, columns, ({ worst }) => worst).map(({ name }) => name);
  expect(namesFor(4)).toEqual(["n-1", "n-2", "n-3", "n-10"]);
  expect(namesFor(3)).toEqual(["n-10", "n-3", "n-1", "n-2"]);
});

it("shows the holes of a global service that is meant for few nodes, but ranks no node by them", () => {
  const { rows, columns } = arrange(gridOf(["global", "running", null, null, null]));
  expect(rows.flatMap((row) => columns.map((column) => cellAt(row, column).state))).toContain("hole");
  expect(columns.map(({ worst }) => worst)).not.toContain("hole");
});

it("gives a global job holes, and no other job", () => {
  const { rows } = arrange(gridOf(["global-job", "completed", null], ["job", "completed", null]));
  expect(rows.map((row) => cellAt(row, { index: 1 }).state)).toEqual(["hole", undefined]);
});

it("doesn't let a converged service with a lost task pass for well", () => {
  const { rows } = arrange(gridOf(["global", "running", "lost"], ["global", "running", null]));
  expect(rows.map(({ worst }) => worst)).toEqual(["lost", "converged"]);
});
