import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const SWEEP_EVERY_BYTES = 4 * 2 ** 20;

setFlagsFromString("--expose-gc");
const collectGarbage: (options: object) => void = runInNewContext("gc");

let unswept = 0;

/** V8 lets 32 MB of used buffers pile up before it looks at any, and that is half of the agent's size again. */
export function noteTraffic(bytes: number): void {
  unswept += bytes;
  if (unswept < SWEEP_EVERY_BYTES) return;
  unswept = 0;
  collectGarbage({ type: "minor" });
}
