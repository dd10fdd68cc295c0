import { useState } from "preact/hooks";

const MOVES: Record<string, [rows: number, columns: number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  Home: [0, -Infinity],
  End: [0, Infinity],
};

const within = (count: number, index: number) => Math.max(0, Math.min(count - 1, index));

/**
 * Makes a table one stop for Tab, with the arrow keys moving inside it.
 * Returns what gives the props for the link or button of each cell.
 */
export function useArrowKeys(rows: number, columns: number) {
  const [stop, setStop] = useState({ row: 1, column: 1 });
  return (row: number, column: number) => ({
    tabIndex: row === within(rows, stop.row) && column === within(columns, stop.column) ? 0 : -1,
    onFocus: () => setStop({ row, column }),
    onKeyDown(event: KeyboardEvent & { currentTarget: HTMLElement }) {
      const move = MOVES[event.key];
      if (!move || event.altKey || event.metaKey) return;
      event.preventDefault();
      const line = event.currentTarget.closest("table")?.querySelectorAll<HTMLTableRowElement>("tr:not(.group)")[
        within(rows, row + move[0])
      ];
      line?.cells[within(columns, column + move[1])]?.querySelector<HTMLElement>("a, button")?.focus();
    },
  });
}

export type CellKeys = ReturnType<ReturnType<typeof useArrowKeys>>;
