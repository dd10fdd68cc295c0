import type { Release, ReleaseState } from "../../schemas/api/stack.ts";
import { Action } from "../actions/action.tsx";
import { Notice } from "../parts/notice.tsx";
import { Notes, Reason } from "../parts/text.tsx";
import { Time } from "../parts/time.tsx";
import { useSession } from "../session/session.ts";

interface Props {
  stack: string;
  release: Release;
}

const PREDICATES: Record<ReleaseState, string> = {
  releasing: "is under way",
  held: "is held",
  succeeded: "has succeeded",
  failed: "has failed",
  overtaken: "was overtaken",
};

function headlineOf({ release, state, restores, undoes }: Release): string {
  if (undoes !== null && state === "succeeded")
    return `Release ${undoes} failed, and was rolled back to release ${restores}`;
  return `Release ${release}${restores === null ? "" : `, a rollback to release ${restores},`} ${PREDICATES[state] ?? state}`;
}

/** An automatic rollback means that a release failed, so it is never green. */
export function ReleaseNotice({ stack, release }: Props) {
  const { state, reason, cause, notes, undoes, dismissed, rollbackOnFailure, createdAt, endedAt } = release;
  const undone = dismissed ? "restarting" : "rolled back";
  const looksLike = undoes !== null && state === "succeeded" ? undone : state;
  const awaitsDismissal = !dismissed && (state === "failed" || undoes !== null);
  return (
    <Notice
      about="Current release"
      looksLike={looksLike}
      headline={headlineOf(release)}
      action={awaitsDismissal && <Dismiss stack={stack} release={release} />}
    >
      {reason && <Reason text={reason} />}
      <Notes of={notes} />
      <p class="progress">
        <Reason text={cause} />
        <span>
          started <Time of={createdAt} dated />
        </span>
        {endedAt && (
          <span>
            ended <Time of={endedAt} dated />
          </span>
        )}
        {dismissed && <span>dismissed</span>}
        {!endedAt && rollbackOnFailure && <span>rolls back if it fails</span>}
      </p>
    </Notice>
  );
}

function Dismiss({ stack, release: { release } }: Props) {
  const { client } = useSession();
  const dismiss = () => client.dismissStack(stack, { ifRelease: release });
  return (
    <Action verb="Dismiss" subject={`the failed release of ${stack}`} needs="deploy" perform={dismiss}>
      <p>It no longer counts as a problem, for anyone. Its services stay as they are.</p>
    </Action>
  );
}
