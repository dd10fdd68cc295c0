import type { MusterClient } from "../client/index.ts";
import { toMs } from "../schemas/milliseconds.ts";
import type { Service } from "../schemas/service.ts";
import { reportFailure } from "./failure.ts";
import { LiveView } from "./terminal/live.ts";
import { note, warning } from "./terminal/output.ts";
import { absences, progress } from "./views/progress.ts";
import { watch } from "./watch.ts";

/** Past this, fetching every task at every change would slow the very work that is being watched. */
const MAX_WATCHED_TASKS = 200;

/** A longer timer would overflow, and fire at once. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

/** Shows progress until each service has converged. One that is blocked or too slow is explained, and fails the command. */
export async function awaitConvergence(client: MusterClient, services: Service[], timeout: string): Promise<void> {
  const signal = AbortSignal.timeout(Math.min(toMs(timeout), MAX_TIMEOUT_MS));
  for (const changed of services) {
    const { service, outage } = await followProgress(client, changed, signal);
    const { name, state, mode, reason } = service;
    if (outage) {
      reportFailure(`gave up on ${name} after ${timeout}, though the change was accepted: ${outage.message}`);
    } else if (state !== "converged") {
      const problem = state === "blocked" ? "is blocked" : `didn't converge within ${timeout}`;
      reportFailure(`${name} ${problem}${reason && `: ${reason}`}`);
      note(...absences(name, await client.explainService(name)));
      note(`The service stays, and its tasks start when they can. Check on them with "muster service ps ${name}".`);
    } else if (mode === "global") {
      note(...absences(name, await client.explainService(name)));
    }
  }
}

async function followProgress(client: MusterClient, changed: Service, signal: AbortSignal) {
  const { name } = changed;
  const view = new LiveView(process.stderr);
  const last: { service: Service; outage?: Error } = { service: changed };

  async function look() {
    const [service, tasks] = await Promise.all([
      client.getService(name),
      last.service.desired <= MAX_WATCHED_TASKS ? client.serviceTasks(name) : [],
    ]);
    last.service = service;
    last.outage = undefined;
    view.show(progress(service, tasks));
    return service.state === "converging" ? undefined : service;
  }

  function onOutage(error: Error) {
    last.outage = error;
    view.show([warning(`${error.message}; trying again`)]);
  }

  // An earlier service may have used up the time, while this one converged unwatched.
  if (signal.aborted) await look();
  else await watch(client, { look, onOutage, signal });
  return last;
}
