import type { Revision, Service } from "../../schemas/api/service.ts";
import { Action } from "../actions/action.tsx";
import { Section } from "../parts/layout.tsx";
import { State } from "../parts/state.tsx";
import { Table } from "../parts/table.tsx";
import { Digest, None, Reason, Verbatim } from "../parts/text.tsx";
import { Time } from "../parts/time.tsx";
import { useSession } from "../session/session.ts";

/** Given revisions as the API lists them, shows the newest first. */
export function Revisions({ service, revisions }: { service: Service; revisions: Revision[] }) {
  const isCurrent = ({ revision }: Revision) => revision === service.revision;
  return (
    <Section title="Revisions">
      <Table
        rows={revisions.toReversed()}
        keyOf={({ revision }) => String(revision)}
        empty="No revisions."
        limit={5}
        columns={{
          Revision: (row) => (
            <>
              {row.revision} {isCurrent(row) && <span class="quiet">current</span>}
            </>
          ),
          ...(!service.job && { Outcome: ({ outcome }: Revision) => (outcome ? <State of={outcome} /> : <None />) }),
          Created: ({ createdAt }) => <Time of={createdAt} dated />,
          ...(revisions.some(({ spec }) => spec.image) && {
            Image: ({ spec }: Revision) => (spec.image ? <code>{spec.image}</code> : "host process"),
          }),
          ...(revisions.some(({ digest }) => digest) && {
            Digest: ({ digest }: Revision) => (digest ? <Digest of={digest} /> : <None />),
          }),
          Cause: (row) => (
            <div class="with-action">
              <Reason text={row.cause} />
              {!isCurrent(row) && <RollBack service={service} to={row} />}
            </div>
          ),
        }}
      />
    </Section>
  );
}

function RollBack({ service: { name, job }, to: { revision, outcome, spec } }: { service: Service; to: Revision }) {
  const { client } = useSession();
  const rollBack = () => client.rollbackService(name, { toRevision: revision });
  return (
    <Action verb="Roll back" subject={`${name} to revision ${revision}`} needs="deploy" destroys perform={rollBack}>
      <code>
        <Verbatim text={spec.image ?? spec.command?.join(" ") ?? ""} />
      </code>
      <p>
        That revision's spec, digest and secret versions come back as a new revision. The count, labels and policies
        stay as they are. {job ? "A job without a schedule runs again." : "Tasks that run anything else are replaced."}
      </p>
      {outcome === "failed" && <p class="refusal">Revision {revision} failed when it was rolled out.</p>}
    </Action>
  );
}
