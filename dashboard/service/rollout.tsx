import type { Rollout, Service } from "../../schemas/api/service.ts";
import { Gauge } from "../parts/gauge.tsx";
import type { Shown } from "../parts/looks.ts";
import { Notice } from "../parts/notice.tsx";
import { Reason, ServiceLinks } from "../parts/text.tsx";
import { Time } from "../parts/time.tsx";
import { number, plural } from "../text/words.ts";
import { RollBackService } from "./roll-back.tsx";
import { awaitsPromotion, Dismiss, Promote, Resume } from "./rollout-actions.tsx";

/** A rollout that is shown once it has completed didn't go as planned, so none is green. */
const LOOKS: Record<Rollout["state"], Shown> = { updating: "updating", paused: "paused", completed: "restarting" };

const canariesIn = (count: number) => (count === 1 ? "1 canary" : `${number(count)} canaries`);

const awaitsDismissal = ({ rolledBackFrom, failure, dismissed }: Rollout) =>
  rolledBackFrom !== null && failure !== null && !dismissed;

function lookOf({ state }: Service, rollout: Rollout): Shown {
  if (state === "held") return "held";
  if (rollout.waitsFor.length > 0) return "pending";
  return rollout.state !== "paused" && awaitsDismissal(rollout) ? "rolled back" : LOOKS[rollout.state];
}

function headlineOf(service: Service, { state, rolledBackFrom, waitsFor, canaries }: Rollout): string {
  const { revision } = service;
  if (waitsFor.length > 0) return `Revision ${revision} waits for its turn in the release`;
  if (awaitsPromotion(service)) return `Revision ${revision} is held at ${canariesIn(canaries)}`;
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
export function RolloutNotice({ service }: { service: Service }) {
  const { rollout, upToDate, desired } = service;
  if (!rollout || (rollout.state === "completed" && !rollout.rolledBackFrom && rollout.failures === 0)) return null;
  const { failure, failures, waitsFor, canaries, startedAt } = rollout;
  return (
    <Notice
      about="Rollout"
      looksLike={lookOf(service, rollout)}
      headline={headlineOf(service, rollout)}
      action={<Actions service={service} />}
    >
      {failure && <Reason text={failure} />}
      {waitsFor.length > 0 && (
        <p>
          It begins after <ServiceLinks names={waitsFor} />. Until then, any tasks that it has stay as they are.
        </p>
      )}
      {canaries > 0 && <p>It updates {canariesIn(canaries)}, and the rest only once it is promoted.</p>}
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

function Actions({ service }: { service: Service }) {
  if (service.rollout?.state === "paused") return <Resume service={service} />;
  if (service.rollout && awaitsDismissal(service.rollout)) return <Dismiss service={service} />;
  if (!awaitsPromotion(service)) return null;
  return (
    <div class="actions">
      <Promote service={service} />
      <RollBackService service={service} />
    </div>
  );
}
