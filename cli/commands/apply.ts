import type { StackPlan } from "../../schemas/api/stack.ts";
import { connect } from "../connection/connection.ts";
import { readFiles, takingFiles } from "../formats/arguments.ts";
import { type Line, paint } from "../terminal/line.ts";
import { note, print, printJson, warning } from "../terminal/output.ts";
import { serviceNotes } from "../views/notes.ts";
import { planLines } from "../views/plan.ts";
import { adviceOnNames, adviceOnTraefik } from "../views/stack-advice.ts";
import { awaitConvergence } from "../wait/convergence.ts";
import { RENEW_HELP, waitingCommand } from "./command.ts";

export function applyCommand() {
  const bare = waitingCommand("apply", "Create or update a stack from a Compose, Nomad, Kubernetes or Muster file", [
    "muster apply -f compose.yaml",
    "muster apply -f compose.yaml -f production.yaml --name shop --prune",
    "muster apply -f job.nomad --var tag=1.4 --dry-run",
  ]);
  return takingFiles(bare)
    .option("--dry-run", "show what would change, and change nothing")
    .option("--prune", "remove the stack's services that the files no longer have")
    .option("--renew-anon-volumes", RENEW_HELP)
    .option("--json", "print the plan as JSON")
    .action(async (files, options, self) => {
      const { prune, dryRun, renewAnonVolumes, json, detach, timeout } = options;
      const workload = await readFiles(files, options);
      if (!workload) return;
      const { name, notes, ...stack } = workload;
      note(...notes.map((text) => [paint("faint", "note: "), text]));

      const client = connect(self);
      const plan = await client.applyStack(name, stack, { prune, dryRun, renewAnonVolumes });
      if (json) printJson(plan);
      else print(stackPlanLines(plan, { inFull: dryRun }));
      if (plan.orphans.length > 0) {
        note(
          warning(`the stack ${name} also has ${plan.orphans.join(", ")}, which the files don't: remove with --prune`),
        );
      }
      note(...(await adviceOnNames(client, stack.services)).map(warning));
      if (dryRun || detach) note(...serviceNotes(plan.services));
      if (dryRun) return;
      if (!detach) {
        const services = await Promise.all(stack.services.map(({ name }) => client.getService(name)));
        note(...serviceNotes(await awaitConvergence(client, services, timeout)));
      }
      // Last, since a port that can't be reached shows only once a task runs.
      note(...(await adviceOnTraefik(client, stack.services)).map(warning));
    });
}

function stackPlanLines({ services, secrets, configs }: StackPlan, { inFull = false }): Line[] {
  const values = (kind: string, plans: StackPlan["secrets"]) =>
    plans.map(({ name, action }) => ({ name: `${kind} ${name}`, action, changes: [], replaces: [], notes: [] }));
  const headings = [...values("secret", secrets), ...values("config", configs)].flatMap((plan) =>
    planLines([plan]).slice(0, 1),
  );
  // A new service's changes are its whole spec, which only a dry run is asked for.
  return [
    ...headings,
    ...planLines(services.map((plan) => (inFull || plan.action === "update" ? plan : { ...plan, changes: [] }))),
  ];
}
