import type { Service } from "../../schemas/api/service.ts";
import { usePaths, useSession } from "../session/session.ts";
import { Action } from "./action.tsx";
import { ReplicasField } from "./fields.tsx";
import { ifSame, ifUnchanged } from "./precondition.ts";

export function ServiceActions({ service }: { service: Service }) {
  const { name, mode, desired, job, spec } = service;
  const { client } = useSession();
  const paths = usePaths();
  const scale = (field: (name: string) => string) =>
    client.scaleService(name, Number(field("replicas")), ifUnchanged(service));
  const restart = (field: (name: string) => string) =>
    client.restartService(name, { ...ifSame(service), renewAnonVolumes: field("renew") !== "" || undefined });
  const remove = () => client.removeService(name, ifSame(service));
  return (
    <div class="actions">
      {mode === "replicated" && (
        <Action verb="Scale" subject={name} needs="deploy" perform={scale}>
          <ReplicasField desired={desired} />
        </Action>
      )}
      {job ? (
        <Action verb="Run now" subject={name} question={`Run ${name} now`} needs="deploy" perform={restart}>
          <p>
            It starts a new run, with the same spec.{" "}
            {!spec.schedule
              ? "That replaces the last run, even one that is still going."
              : !spec.schedule.allowOverlap && "If the last is still going, it waits for that."}
          </p>
        </Action>
      ) : (
        <Action verb="Restart" subject={name} needs="deploy" destroys perform={restart}>
          <p>
            Its tasks are replaced in a rollout, with the same spec and the same versions of its secrets and configs.{" "}
            {spec.image?.includes("@") === false &&
              "Its tag is looked up again, so if that has moved they run another image."}
          </p>
          {spec.image !== undefined && (
            <label class="choice">
              <input type="checkbox" name="renew" />
              Renew anonymous volumes: the old ones stay on their nodes, as orphans
            </label>
          )}
        </Action>
      )}
      <Action verb="Remove" subject={name} needs="deploy" destroys perform={remove} leadsTo={paths.services}>
        <p>Its tasks are stopped and its spec is forgotten. Volumes keep their data. This can't be undone.</p>
      </Action>
    </div>
  );
}
