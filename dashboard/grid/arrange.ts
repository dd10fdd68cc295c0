// Turns the API's sparse grid into rows and columns, and decides which are seen first when not all fit.

import type { Grid } from "../../schemas/api/status.ts";
import { isGlobal } from "../../schemas/spec/modes.ts";
import type { Shown } from "../parts/looks.ts";
import { byName, urgencyOf } from "../parts/order.ts";
import { lookOfService } from "../parts/problem-looks.ts";
import { byStackAndName } from "../parts/stacks.ts";

type GridService = Grid["services"][number];

export type Column = Grid["nodes"][number] & {
  /** Its place in the API's list, by which cells name it. */
  index: number;
  /** What most deserves a look there: its own status, a task's state, or a hole. */
  worst: Shown;
};

export type Row = Omit<GridService, "cells"> & {
  cells: Map<number, GridService["cells"][number]>;
  /** Its state, unless it has a problem or a lost task. */
  worst: Shown;
};

export interface Cell {
  /** Undefined where a replicated service simply has no replica. */
  state: Shown | undefined;
  tasks: number;
}

export function cellAt(row: Row, { index }: Pick<Column, "index">): Cell {
  return row.cells.get(index) ?? { state: isGlobal(row) ? "hole" : undefined, tasks: 0 };
}

/** A hole ranks below any trouble, and above none. */
const rankOf = (state: Shown) => (state === "hole" ? 0.5 : urgencyOf(state));

export function arrange({ nodes, services }: Grid): { rows: Row[]; columns: Column[] } {
  const rows = services.map(
    (service): Row => ({
      ...service,
      cells: new Map(service.cells.map((cell) => [cell.node, cell])),
      worst: lookOfService(
        service,
        service.cells.some(({ state }) => state === "lost"),
      ),
    }),
  );
  const columns = nodes.map((node, index): Column => ({ ...node, index, worst: stateOf(node) }));
  const note = (column: Column | undefined, state: Shown) => {
    if (column && column.worst !== "left" && rankOf(state) > rankOf(column.worst)) column.worst = state;
  };
  for (const { mode, cells } of rows) {
    for (const { node, state } of cells.values()) note(columns[node], state);
    // A service that is meant for a few nodes would make all the others stand out.
    if (!isGlobal({ mode }) || cells.size <= nodes.length / 2) continue;
    for (const column of columns) if (!cells.has(column.index)) note(column, "hole");
  }
  return { rows: rows.sort(byStackAndName), columns: columns.sort((a, b) => byName(a.name, b.name)) };
}

/** A node's status, or its availability where that says more. */
export const stateOf = ({ status, availability }: Grid["nodes"][number]): Shown =>
  status === "ready" && availability !== "active" ? availability : status;

/** Where everything fits, it stays in place. Where it doesn't, trouble must not be on a later page. */
export function inOrderFor<T>(room: number, items: T[], worstOf: (item: T) => Shown): T[] {
  return items.length <= room ? items : items.toSorted((a, b) => rankOf(worstOf(b)) - rankOf(worstOf(a)));
}
