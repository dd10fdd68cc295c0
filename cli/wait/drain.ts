import type { MusterClient } from "../../client/index.ts";
import type { Node } from "../../schemas/api/node.ts";
import { toMs } from "../../schemas/primitives/milliseconds.ts";
import { timeLimit, watch } from "../connection/watch.ts";
import { reportFailure } from "../system/failure.ts";
import type { Line } from "../terminal/line.ts";
import { paint } from "../terminal/line.ts";
import { LiveView } from "../terminal/live.ts";
import { note, warning } from "../terminal/output.ts";

/** At its deadline a drain only begins to stop what is left. */
const TIME_TO_STOP_MS = 5 * 60_000;

export const strandedWarning = ({ name, drain }: Node): Line[] =>
  drain && drain.stranded.length > 0
    ? [
        warning(
          `these will stop last, until ${name} is active again, because their data is there: ${drain.stranded.join(", ")}`,
        ),
      ]
    : [];

/** Shows what each drain waits for, until its host is safe to reboot. */
export async function awaitDrains(client: MusterClient, nodes: Node[], timeout: string | undefined): Promise<void> {
  const untilDeadlineMs = Math.max(
    0,
    ...nodes.map(({ drain }) => (drain ? Date.parse(drain.deadline) - Date.now() : 0)),
  );
  const signal = timeLimit(timeout === undefined ? untilDeadlineMs + TIME_TO_STOP_MS : toMs(timeout));
  for (const node of nodes) {
    const { name, status, drain } = await followDrain(client, node, signal);
    if (status === "down" || status === "unhealthy") {
      note(warning(`${name} is ${status}, so its lost tasks may still be running there`));
    }
    if (!drain) reportFailure(`someone else called off the drain of ${name}`);
    else if (!drain.done) reportFailure(`gave up waiting for ${name}, which goes on draining: ${drain.reason}`);
    else note([paint("good", `${name} is drained`), ": the host is safe to reboot."]);
  }
}

async function followDrain(client: MusterClient, node: Node, signal: AbortSignal): Promise<Node> {
  const view = new LiveView(process.stderr);
  let last = node;
  async function look() {
    last = await client.getNode(node.id);
    if (!last.drain || last.drain.done) return last;
    view.show([[paint("strong", last.name), ": ", paint("busy", "draining"), `, ${last.drain.reason}`]]);
    return undefined;
  }
  const onOutage = (error: Error) => view.show([warning(`${error.message}; trying again`)]);
  if (signal.aborted) await look();
  else await watch(client, { look, onOutage, signal });
  return last;
}
