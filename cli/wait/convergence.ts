import { ApiError, type MusterClient } from "../../client/index.ts";
import type { Service } from "../../schemas/api/service.ts";
import type { ReleaseState } from "../../schemas/api/stack.ts";
import type { Task } from "../../schemas/api/task.ts";
import { toMs } from "../../schemas/primitives/milliseconds.ts";
import { isGlobal } from "../../schemas/spec/modes.ts";
import { growingPause, timeLimit } from "../connection/watch.ts";
import { EXIT, reportFailure } from "../system/failure.ts";
import { note, warning } from "../terminal/output.ts";
import { failureHint } from "../views/failure-hint.ts";
import { absences, nextRun, progress } from "../views/progress.ts";
import { isUndoing, type Verdict, verdictOn } from "./verdict.ts";
import { waitFor } from "./wait-for.ts";

/** Past this, fetching every task at every change would slow the very work that is being watched. */
const MAX_WATCHED_TASKS = 200;

interface Ending {
  service: Service;
  /** Undefined when time ran out. */
  verdict?: Verdict | undefined;
  outage?: Error | undefined;
}

interface Waiting {
  runNow?: boolean | undefined;
  signal?: AbortSignal;
  /** How the release that made these changes stands. It has shown their progress so far, and has advice of its own. */
  release?: ReleaseState | undefined;
}

/**
 * Shows progress until each change has ended. Any end but convergence is explained, and fails the
 * command. A scheduled job is waited for only if it was told to run now. Returns the services as they were last seen.
 */
export async function awaitConvergence(
  client: MusterClient,
  services: Service[],
  timeout: string,
  { runNow = false, signal = timeLimit(toMs(timeout)), release }: Waiting = {},
): Promise<Service[]> {
  const seen: Service[] = [];
  for (const changed of services) {
    try {
      const ending =
        changed.spec.schedule && !runNow
          ? undefined
          : await followProgress(client, changed, signal, release !== undefined);
      if (!ending) note(nextRun(changed));
      else if (release === "held" && ending.verdict?.kind === "held")
        note(`${changed.name} is held: ${ending.service.reason}.`);
      else if (release !== "failed" || !explainInFailedRelease(ending))
        await conclude(client, changed, ending, timeout);
      seen.push(ending?.service ?? changed);
    } catch (error) {
      if (!(error instanceof ApiError && error.code === "not_found")) throw error;
      reportFailure(`${changed.name} was removed by someone else`);
    }
  }
  return seen;
}

async function followProgress(
  client: MusterClient,
  changed: Service,
  signal: AbortSignal,
  onlyIfUnderWay: boolean,
): Promise<Ending> {
  const { name } = changed;
  let silent = onlyIfUnderWay;
  const { last, outage } = await waitFor<Ending & { tasks: Task[] }>(client, {
    initial: { service: changed, tasks: [] },
    async read({ service: { desired } }) {
      const [service, tasks] = await Promise.all([
        client.getService(name),
        desired <= MAX_WATCHED_TASKS ? client.serviceTasks(name) : [],
      ]);
      return { service, tasks, verdict: verdictOn(changed, service) };
    },
    isDone: ({ verdict }) => verdict !== undefined,
    progress({ service, tasks, verdict }) {
      const undoing = isUndoing(changed, service) ? [warning(`revision ${changed.revision} failed: rolling back`)] : [];
      silent &&= verdict !== undefined;
      return silent ? undefined : [...undoing, ...progress(service, tasks)];
    },
    signal,
    pauseMs: growingPause(({ service }) => service.desired),
  });
  return { ...last, outage };
}

const logsHintFor = (name: string) => `See what it printed with "muster service logs --previous ${name}".`;

/** A failed release is mended as a whole, so its services get no remedies of their own. False if this isn't such an end. */
function explainInFailedRelease({ service: { name, rollout, reason, running }, verdict }: Ending): boolean {
  if (verdict?.kind !== "blocked") return false;
  if (rollout?.waitsFor?.length) {
    note(`${name} ${running > 0 ? "keeps its old tasks" : "hasn't started"}: ${reason}.`);
  } else if (rollout?.state === "paused") {
    reportFailure(rollout.failure ?? `${name} is blocked: ${reason}`);
    note(failureHint(rollout.failure, logsHintFor(name)));
  } else {
    return false;
  }
  return true;
}

async function conclude(client: MusterClient, changed: Service, { service, verdict, outage }: Ending, timeout: string) {
  const { name, revision, rollout } = service;
  const because = service.reason && `: ${service.reason}`;
  const whereItIsNot = async () => note(...absences(name, await client.explainService(name)));
  const hint = failureHint(rollout?.failure, logsHintFor(name));

  if (outage) {
    reportFailure(`gave up on ${name} after ${timeout}, though the change was accepted: ${outage.message}`);
  } else if (isUndoing(changed, service)) {
    const done = service.state === "converged";
    reportFailure(
      `revision ${changed.revision} of ${name} failed${done ? ", and was rolled back" : ""}: ${rollout?.failure}`,
    );
    note(done ? hint : `Its rollback ${verdict ? "is blocked" : `didn't end within ${timeout}`}${because}`);
  } else if (verdict?.kind === "overtaken") {
    reportFailure(`${name} was changed by someone else: revision ${revision} overtook revision ${changed.revision}`);
    note(`See what it is now with "muster service history ${name}".`);
  } else if (verdict?.kind === "ran") {
    if (verdict.exitCode === 0) return;
    reportFailure(`${name} failed with exit code ${verdict.exitCode}${because}`);
    note(`See what it printed with "muster service logs ${name}".`);
    // Only a byte of it reaches the shell, which must not read as success.
    process.exitCode = verdict.exitCode & 0xff || EXIT.failed;
  } else if (verdict?.kind === "converged") {
    if (isGlobal(service)) await whereItIsNot();
  } else if (verdict?.kind === "crashing") {
    reportFailure(`${name} keeps crashing${because}`);
    note(logsHintFor(name));
  } else if (verdict?.kind === "held") {
    const ends = `Go on with "muster service promote ${name}", or undo it with "muster service rollback ${name}".`;
    note(`${name} is held${because}.`, ...(rollout?.canaries && !rollout.waitsFor.length ? [ends] : []));
  } else if (rollout?.waitsFor?.length) {
    reportFailure(`${name} ${verdict ? "is blocked" : `didn't converge within ${timeout}`}${because}`);
    if (service.running > 0) note(`${name} keeps its old tasks meanwhile.`);
  } else if (rollout?.state === "paused") {
    reportFailure(`the rollout of ${name} is paused: ${rollout.failure ?? service.reason}`);
    const undo = revision > 1 ? `, undo it with "muster service rollback ${name}"` : "";
    note(hint, `Fix it with an update${undo}, or go on with "muster service resume ${name}".`);
  } else {
    reportFailure(
      `${name} ${verdict ? "is blocked" : `didn't ${service.job ? "finish" : "converge"} within ${timeout}`}${because}`,
    );
    await whereItIsNot();
    const tasks = service.running > 0 ? "its other tasks" : "its tasks";
    note(`The service stays, and ${tasks} start when they can. Check on them with "muster service ps ${name}".`);
  }
}
