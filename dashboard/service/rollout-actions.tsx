import type { Service } from "../../schemas/api/service.ts";
import { Action } from "../actions/action.tsx";
import { ifUnchanged } from "../actions/precondition.ts";
import { Verbatim } from "../parts/text.tsx";
import { useSession } from "../session/session.ts";

/** A service is also `held` while it waits for another's canaries. */
export const awaitsPromotion = ({ state, rollout }: Service) => state === "held" && rollout?.waitsFor.length === 0;

export function Promote({ service }: { service: Service }) {
  const { client } = useSession();
  const { name, revision, image } = service;
  const promote = () => client.promoteService(name, ifUnchanged(service));
  return (
    <Action verb="Promote" subject={`revision ${revision} of ${name}`} needs="deploy" perform={promote}>
      {image && (
        <code>
          <Verbatim text={image} />
        </code>
      )}
      <p>The rest of its tasks are replaced with what its canaries run.</p>
    </Action>
  );
}

export function Resume({ service }: { service: Service }) {
  const { client } = useSession();
  const { name, revision } = service;
  const resume = () => client.resumeService(name, ifUnchanged(service));
  return (
    <Action verb="Resume" subject={`the rollout of ${name}`} needs="deploy" perform={resume}>
      <p>It goes on replacing tasks with revision {revision}, which has failed once already.</p>
    </Action>
  );
}

export function Dismiss({ service }: { service: Service }) {
  const { client } = useSession();
  const dismiss = () => client.dismissService(service.name, ifUnchanged(service));
  return (
    <Action verb="Dismiss" subject={`the rollback of ${service.name}`} needs="deploy" perform={dismiss}>
      <p>It no longer counts as a problem, for anyone. Its tasks stay as they are.</p>
    </Action>
  );
}
