import type { Revision, Service, ServicePlan } from "../../schemas/api/service.ts";
import { DialogButton } from "../actions/dialogs.tsx";
import { Changes } from "../actions/plan.tsx";
import { ifSame } from "../actions/precondition.ts";
import { RollbackDialog } from "../actions/rollback-dialog.tsx";
import { Notes } from "../parts/text.tsx";
import { useSession } from "../session/session.ts";

const isSecret = (value: string) => value.startsWith("secret ");

/** Undoing a rollback moves versions forward. */
const secretsTakenBack = ({ values }: ServicePlan) =>
  values.flatMap(({ name, from, to }) => (isSecret(name) && (to ?? 0) < (from ?? Infinity) ? name : []));

/** Without `to`, it goes to the last revision that worked. */
export function RollBackService({ service, to }: { service: Service; to?: Revision }) {
  const { client } = useSession();
  const { name, job } = service;

  async function preview(toRevision: number | undefined, keepSecrets: boolean) {
    const { version } = await client.getService(name);
    const plan = await client.planRollback(name, { toRevision, keepSecrets });
    const { changes, values, notes } = plan;
    const takenBack = keepSecrets ? [] : secretsTakenBack(plan);
    const usesOldSecrets = takenBack.length > 0 || (to ?? service).staleValues.some(isSecret);
    const rollBack = () =>
      client.rollbackService(
        name,
        { toRevision: plan.toRevision, keepSecrets },
        { ...ifSame(service), ifVersion: version },
      );
    return { to: plan.toRevision, rollBack, usesOldSecrets, details: { changes, values, notes, takenBack } };
  }

  return (
    <DialogButton verb="Roll back" needs="deploy">
      <RollbackDialog name={name} noun="revision" to={to?.revision} preview={preview}>
        {({ details }) => (
          <>
            <p>
              That revision's spec and digest come back as a new revision. The count, labels and policies stay as they
              are. {job ? "A job without a schedule runs again." : "Tasks that run anything else are replaced."}
            </p>
            <Changes {...details} />
            <Notes of={details.notes} />
            {details.takenBack.length > 0 && <p class="caution">It takes back {details.takenBack.join(", ")}.</p>}
            {to?.outcome === "failed" && <p class="refusal">Revision {to.revision} failed when it was rolled out.</p>}
          </>
        )}
      </RollbackDialog>
    </DialogButton>
  );
}
