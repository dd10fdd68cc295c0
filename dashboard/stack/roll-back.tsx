import type { Release, StackPlan } from "../../schemas/api/stack.ts";
import { DialogButton } from "../actions/dialogs.tsx";
import { Changes } from "../actions/plan.tsx";
import { RollbackDialog } from "../actions/rollback-dialog.tsx";
import { Notes } from "../parts/text.tsx";
import { useSession } from "../session/session.ts";

const OUTCOMES = { create: "comes back", update: "goes back", remove: "is removed" };

function stepsOf({ secrets, configs, services }: StackPlan) {
  const ofValues = (kind: string, plans: StackPlan["secrets"]) =>
    plans.map(({ name, action }) => ({ name: `${kind} ${name}`, action, changes: [], values: [] }));
  return [...ofValues("secret", secrets), ...ofValues("config", configs), ...services].flatMap(
    ({ name, action, changes, values }) =>
      // The changes of a service that comes back are its whole spec.
      action === "none" ? [] : { name, outcome: OUTCOMES[action], values, changes: action === "update" ? changes : [] },
  );
}

/** Without `to`, it goes to the last release that succeeded before the current one. */
export function RollBackStack({ name, to }: { name: string; to?: Release }) {
  const { client } = useSession();

  async function preview(toRelease: number | undefined, keepSecrets: boolean) {
    const ifRelease = (await client.getStack(name)).releases.at(-1)?.release;
    const plan = await client.rollbackStack(name, { toRelease, keepSecrets }, { dryRun: true });
    const { restores, release, notes, secrets } = plan;
    const usesOldSecrets = secrets.some(({ action }) => action === "update");
    const target = restores ?? release;
    const rollBack = () => client.rollbackStack(name, { toRelease: target, keepSecrets }, { ifRelease });
    return { to: target, rollBack, usesOldSecrets, details: { release, notes, steps: stepsOf(plan) } };
  }

  return (
    <DialogButton verb="Roll back" needs="deploy">
      <RollbackDialog name={name} noun="release" to={to?.release} preview={preview}>
        {({ details: { release, notes, steps } }) => (
          <>
            <p>
              {steps.length === 0
                ? "The stack is already as that release had it."
                : `Its services and configs return to that release, as release ${release}. No migration is run or undone.`}
            </p>
            <ul class="plan" aria-label="Plan">
              {steps.map((step) => (
                <li key={step.name}>
                  <b>{step.name}</b> {step.outcome}
                  <Changes {...step} />
                </li>
              ))}
            </ul>
            {notes.length > 0 && (
              <div class="caution">
                <Notes of={notes} />
              </div>
            )}
          </>
        )}
      </RollbackDialog>
    </DialogButton>
  );
}
