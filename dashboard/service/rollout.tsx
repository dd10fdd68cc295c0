import type { Rollout, Service } from "../../schemas/api/service.ts";
import { Action } from "../actions/action.tsx";
import { Gauge } from "../parts/gauge.tsx";
import type { Shown } from "../parts/looks.ts";
import { Notice } from "../parts/notice.tsx";
import { Reason } from "../parts/text.tsx";
import { Time } from "../parts/time.tsx";
import { useSession } from "../session/session.ts";
import { number, plural } from "../text/words.ts";

/** A rollout that is shown once it has completed didn't go as planned, so none is green. */
const LOOKS: Record<Rollout["state"], Shown> = { updating: "updating", paused: "paused", completed: "restarting" };

function headlineOf({ state, rolledBackFrom }: Rollout, revision: number): string {
  const from = `from revision ${rolledBackFrom}`;
  switch (state) {
    case "updating":
      return rolledBackFrom ? `Rolling back ${from}` : `Rolling out revision ${revision}`;
    case "paused":
      return rolledBackFrom ? `The rollback ${from} is paused` : `The rollout of revision ${revision} is paused`;
    case "completed":
      return rolledBackFrom ? `Rolled back ${from}` : `Revision ${revision} was rolled out with failures`;
  }
}

/** Nothing once a rollout has simply completed: the revisions say that. */
export function RolloutNotice({ service: { name, rollout, revision, upToDate, desired } }: { service: Service }) {
  if (!rollout || (rollout.state === "completed" && !rollout.rolledBackFrom && rollout.failures === 0)) return null;
  const { state, failure, failures, startedAt } = rollout;
  return (
    <Notice
      about="Rollout"
      looksLike={LOOKS[state]}
      headline={headlineOf(rollout, revision)}
      action={state === "paused" && <Resume name={name} revision={revision} />}
    >
      {failure && <Reason text={failure} />}
      <p class="progress">
        <Gauge part={upToDate} whole={desired} />
        <span>
          {number(upToDate)} of {number(desired)} running and up to date
        </span>
        {failures > 0 && <span>{plural(failures, "slot")} failed</span>}
        <span>
          started <Time of={startedAt} dated />
        </span>
      </p>
    </Notice>
  );
}

function Resume({ name, revision }: Pick<Service, "name" | "revision">) {
  const { client } = useSession();
  return (
    <Action verb="Resume" subject={`the rollout of ${name}`} needs="deploy" perform={() => client.resumeService(name)}>
      <p>It goes on replacing tasks with revision {revision}, which has failed once already.</p>
    </Action>
  );
}
