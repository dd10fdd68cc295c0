import type { Cluster } from "../../schemas/api/cluster.ts";
import type { Live } from "../live/use-live.ts";
import { Mark } from "../parts/state.tsx";
import { Reason } from "../parts/text.tsx";
import { Time } from "../parts/time.tsx";
import { sentence } from "../text/words.ts";

export function LostBanner({ trouble = "", confirmedAt }: Live<unknown>) {
  return (
    <div class="banner lost" role="alert">
      <Mark state="lost" />
      <p>
        <strong>No contact with the control plane.</strong>{" "}
        {confirmedAt && (
          <>
            This is how things stood at <Time of={confirmedAt.toISOString()} />, and may no longer be true.{" "}
          </>
        )}
        <span>
          <Reason text={sentence(trouble)} /> Trying again.
        </span>
      </p>
    </div>
  );
}

export function BrakeBanner({ reason, until }: NonNullable<Cluster["brake"]>) {
  return (
    <div class="banner brake" role="status">
      <Mark state="pause" />
      <p>
        <strong>
          The brake is on until <Time of={until} />.
        </strong>{" "}
        <Reason text={sentence(reason)} />
      </p>
    </div>
  );
}
