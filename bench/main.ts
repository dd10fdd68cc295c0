// npm run bench [-- NAME [FLAG…]]: one benchmark, or all of them. See docs/benchmarks.md.

import { run as builds } from "./builds/main.ts";
import { run as coldLoad } from "./cold-load/main.ts";
import { run as cost } from "./cost/main.ts";
import { run as ingress } from "./ingress/main.ts";
import { run as memory } from "./memory/main.ts";
import { run as move } from "./move/main.ts";
import { run as network } from "./network/main.ts";
import { run as reaction } from "./reaction/main.ts";
import { run as routes } from "./routes/main.ts";
import { run as scale } from "./scale/main.ts";
import { run as sessions } from "./sessions/main.ts";
import { run as whatIf } from "./what-if/main.ts";

const BENCHMARKS = new Map(
  Object.entries({
    reaction,
    scale,
    "cold-load": coldLoad,
    memory,
    cost,
    routes,
    network,
    sessions,
    builds,
    ingress,
    move,
    "what-if": whatIf,
  }),
);

const [name, ...flags] = process.argv.slice(2);
try {
  if (name !== undefined && !BENCHMARKS.has(name))
    throw new Error(`the first argument names a benchmark (${[...BENCHMARKS.keys()].join(", ")}), not "${name}"`);
  for (const [each, run] of BENCHMARKS) if (name === undefined || name === each) await run(flags);
} catch (error) {
  console.error(`error: ${error instanceof Error ? error.message : error}`);
  // What a failed benchmark was still waiting for would keep the process alive.
  process.exit(1);
}
