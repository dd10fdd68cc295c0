// The commands that undo a rollout, or let it go on.

import type { Revision } from "../../schemas/api/service.ts";
import { connect } from "../connection/connection.ts";
import { count } from "../flags/readers.ts";
import type { Line } from "../terminal/line.ts";
import { note, warning } from "../terminal/output.ts";
import { changeAndWait, findAllFirst, printPlan } from "../wait/change-and-wait.ts";
import { waitingCommand } from "./command.ts";

export const rollback = () =>
  waitingCommand("rollback", "Bring back an earlier revision of a service", [
    "muster service rollback web",
    "muster service rollback --to 3 --keep-secrets web",
  ])
    .argument("<service>")
    .option("--to <revision>", 'from "muster service history" (default: the last earlier one that worked)', count)
    .option("--keep-secrets", "leave its secrets at their current versions, as after a password's rotation")
    .option("--dry-run", "show what would change, and change nothing")
    .option("--json", "with --dry-run, print the plan as JSON")
    .action(async (name, { to, keepSecrets, dryRun, json, ...waiting }, self) => {
      const client = connect(self);
      const request = { toRevision: to, keepSecrets };
      if (dryRun) {
        const plan = await client.planRollback(name, request);
        note(`This would roll ${name} back to revision ${plan.toRevision}.`);
        return printPlan(plan, json);
      }
      return changeAndWait(client, [name], waiting, async () => {
        const service = await client.rollbackService(name, request);
        const revision = (await client.serviceHistory(name)).find(({ revision }) => revision === service.revision);
        if (revision) note(...rollbackNotes(name, revision));
        return service;
      });
    });

function rollbackNotes(name: string, { revision, cause, staleValues = [] }: Revision): Line[] {
  const secrets = staleValues.filter((value) => value.startsWith("secret "));
  const remedy = `If that no longer works, "muster service update --force ${name}" gives it the latest`;
  return [
    `${name} is at revision ${revision}: ${cause}.`,
    ...(secrets.length > 0 ? [warning(`${name} now gets an old version of ${secrets.join(" and ")}. ${remedy}`)] : []),
  ];
}

export const promote = () =>
  waitingCommand("promote", "Update the tasks that wait behind canaries", ["muster service promote web"])
    .argument("<service...>")
    .action(async (names, waiting, self) => {
      const client = connect(self);
      await findAllFirst(client, names);
      return changeAndWait(client, names, waiting, (name) => client.promoteService(name));
    });

export const resume = () =>
  waitingCommand("resume", "Let rollouts go on that are paused, or that wait for a dependency", [
    "muster service resume web",
  ])
    .argument("<service...>")
    .action(async (names, waiting, self) => {
      const client = connect(self);
      await findAllFirst(client, names);
      return changeAndWait(client, names, waiting, (name) => client.resumeService(name));
    });
