import type { Release, ReleaseState } from "../../schemas/api/stack.ts";
import { Notice } from "../parts/notice.tsx";
import { Notes, Reason } from "../parts/text.tsx";
import { Time } from "../parts/time.tsx";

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
export function ReleaseNotice({ release }: { release: Release }) {
  const { state, reason, cause, notes, undoes, rollbackOnFailure, createdAt, endedAt } = release;
  const looksLike = undoes !== null && state === "succeeded" ? "restarting" : state;
  return (
    <Notice about="Current release" looksLike={looksLike} headline={headlineOf(release)}>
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
        {!endedAt && rollbackOnFailure && <span>rolls back if it fails</span>}
      </p>
    </Notice>
  );
}
