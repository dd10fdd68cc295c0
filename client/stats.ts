import type { StatsSession } from "../schemas/api/session.ts";
import type { TaskStats } from "../schemas/protocol/session.ts";
import type { Link } from "../streams/link.ts";

export interface Stats {
  /** By service and slot. */
  rows: TaskStats[];
  /** The nodes whose tasks aren't all here. */
  missing: StatsSession["missing"];
}

/** Each node's answer is billed, so many nodes are asked less often. */
const intervalMsFor = (nodes: number) => Math.max(2_000, 200 * nodes);

/** The first answer takes a sync, a connection, and two looks at each task. */
const FIRST_PATIENCE_MS = 10_000;
const PATIENCE_MS = 5_000;

const { compare } = new Intl.Collator("en", { numeric: true });
const byTask = (a: TaskStats, b: TaskStats) => compare(a.service, b.service) || compare(`${a.slot}`, `${b.slot}`);

export async function* readStats(link: Link, session: StatsSession): AsyncGenerator<Stats> {
  const rows = new Map<string, TaskStats[]>();
  const missing = new Map(session.missing.map(({ node, reason }) => [node, reason]));
  let awaited = new Set(session.nodes);
  let wake = () => {};

  const listening = (async () => {
    for (;;) {
      const message = await link.expect("stats", "left");
      const { node = "" } = message;
      const trouble = message.type === "stats" ? message.error : message.reason;
      if (trouble === undefined) missing.delete(node);
      else missing.set(node, trouble);
      if (message.type === "left") rows.delete(node);
      else
        rows.set(
          node,
          message.rows.map((row) => ({ ...row, node })),
        );
      awaited.delete(node);
      wake();
    }
  })();
  listening.catch(() => wake());

  const pause = async (ms: number, isOver = () => false) => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    await new Promise<void>((resolve) => {
      timer = setTimeout(resolve, ms);
      wake = () => void ((link.hasEnded || isOver()) && resolve());
      wake();
    });
    clearTimeout(timer);
    if (link.hasEnded) await listening;
  };

  for (let patienceMs = FIRST_PATIENCE_MS; ; patienceMs = PATIENCE_MS) {
    await pause(patienceMs, () => awaited.size === 0);
    for (const node of awaited) {
      rows.delete(node);
      missing.set(node, "it doesn't answer");
    }
    yield {
      rows: [...rows.values()].flat().sort(byTask),
      missing: Array.from(missing, ([node, reason]) => ({ node, reason })),
    };
    await pause(intervalMsFor(rows.size));
    awaited = new Set(rows.keys());
    link.send({ type: "sample" });
  }
}
