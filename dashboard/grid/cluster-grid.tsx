import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Grid } from "../../schemas/api/status.ts";
import { setQuery, useAddress } from "../navigation/address.ts";
import { Section } from "../parts/layout.tsx";
import { useFirst } from "../parts/more.tsx";
import { useSearch } from "../parts/search.tsx";
import { useWidth } from "../parts/use-width.ts";
import { number } from "../text/words.ts";
import { arrange, inOrderFor } from "./arrange.ts";
import { Legend, Matrix } from "./matrix.tsx";
import { NodeMap } from "./node-map.tsx";

const ROWS = 30;
/** `beside` is for the mark, the mode and the count. A name that needs more is wrapped. */
const NAME_PX = { least: 240, letter: 8, beside: 130 };
const CELL_PX = { least: 28, roomy: 40, withWords: 96, most: 168 };

/** Nodes by services. It draws only the columns that fit, so a thousand nodes cost little more than forty. */
export function ClusterGrid({ grid, detail }: { grid: Grid; detail: ComponentChildren }) {
  const { rows, columns } = useMemo(() => arrange(grid), [grid]);
  const { ref, width } = useWidth();
  const { box, matches } = useSearch("Find a node");
  const asked = Math.floor(Number(useAddress().searchParams.get("page"))) || 1;
  const { shown, more } = useFirst(
    inOrderFor(ROWS, rows, ({ worst }) => worst),
    ROWS,
  );

  const longestName = Math.max(...shown.map(({ name }) => name.length));
  const wantedPx = Math.max(NAME_PX.least, NAME_PX.beside + longestName * NAME_PX.letter);
  const namesPx = Math.min(wantedPx, Math.max(width * 0.42, width - columns.length * CELL_PX.roomy));
  const room = Math.max(1, Math.floor((width - namesPx) / CELL_PX.least));
  const found = inOrderFor(
    room,
    columns.filter(({ name }) => matches(name)),
    ({ worst }) => worst,
  );
  const page = Math.max(1, Math.min(asked, Math.ceil(found.length / room)));
  const inView = found.slice((page - 1) * room, page * room);
  const cellPx = Math.min(CELL_PX.most, (width - namesPx) / Math.min(room, Math.max(1, found.length)));
  const crowded = columns.length > room;

  return (
    <Section title="Services by node" aside={(crowded || found.length < columns.length) && box}>
      <div ref={ref}>
        {width > 0 && columns.length > 2 * room && <NodeMap columns={columns} />}
        {width > 0 && (
          <Matrix rows={shown} columns={inView} namesPx={namesPx} cellPx={cellPx} wordy={cellPx >= CELL_PX.withWords} />
        )}
        {more}
        <footer class="grid-foot">
          <Legend rows={shown} columns={inView} />
          {found.length === 0 && <p class="quiet">No node matches.</p>}
          {found.length > room && <Pager page={page} room={room} total={found.length} />}
        </footer>
      </div>
      {detail}
    </Section>
  );
}

function Pager({ page, room, total }: { page: number; room: number; total: number }) {
  const last = Math.min(total, page * room);
  const turnTo = (next: number) => () => setQuery({ page: next > 1 ? String(next) : undefined });
  return (
    <nav class="pager" aria-label="Pages of nodes">
      <span class="quiet">
        {number((page - 1) * room + 1)}–{number(last)} of {number(total)} nodes, worst first
      </span>
      <button type="button" aria-label="Previous nodes" disabled={page === 1} onClick={turnTo(page - 1)}>
        ←
      </button>
      <button type="button" aria-label="Next nodes" disabled={last === total} onClick={turnTo(page + 1)}>
        →
      </button>
    </nav>
  );
}
