import type { Status } from "../../schemas/status.ts";
import { type Line, paint } from "../terminal/line.ts";
import { align, indent } from "../terminal/table.ts";
import { plural, tally } from "./cells.ts";

/** With the counts, this fits a terminal of 24 rows. */
const MAX_PROBLEMS = 15;

export function statusLines({ healthy, problems, problemCount, cluster, services, tasks }: Status): Line[] {
  const verdict = healthy ? paint("good", "is healthy") : paint("bad", `has ${plural(problemCount, "problem")}`);
  const shown = problems.slice(0, MAX_PROBLEMS);
  const more = problemCount - shown.length;
  return [
    ["Cluster ", paint("strong", cluster.name), " ", verdict],
    ...indent(align(shown.map(({ message, reason }) => [paint("bad", message), reason]))),
    ...indent(more > 0 ? [paint("faint", `and ${more} more: see "muster node ls" and "muster service ls"`)] : []),
    "",
    ...align([
      ["Nodes", tally(cluster.nodes)],
      ["Services", tally(services)],
      ["Tasks", tally(tasks)],
    ]),
  ];
}
