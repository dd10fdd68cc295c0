import { useState } from "preact/hooks";
import type { Service } from "../../schemas/api/service.ts";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import { navigate } from "../navigation/address.ts";
import { usePaths, useSession } from "../session/session.ts";
import { plural } from "../text/words.ts";
import { Action } from "./action.tsx";
import { checkUnchanged } from "./unchanged.ts";

export function ServiceActions({ service }: { service: Service }) {
  const { name, mode, desired, job, spec } = service;
  const { client } = useSession();
  const paths = usePaths();
  const scale = async (field: (name: string) => string) => {
    await checkUnchanged(client, service, "desired");
    await client.scaleService(name, Number(field("replicas")));
  };
  const restart = async (field: (name: string) => string) => {
    await checkUnchanged(client, service);
    await client.restartService(name, { renewAnonVolumes: field("renew") !== "" || undefined });
  };
  const remove = async () => {
    await checkUnchanged(client, service);
    await client.removeService(name);
    navigate(paths.services);
  };
  return (
    <div class="actions">
      {mode === "replicated" && (
        <Action verb="Scale" subject={name} needs="deploy" perform={scale}>
          <ReplicasField desired={desired} />
        </Action>
      )}
      {job ? (
        <Action verb="Run now" subject={name} question={`Run ${name} now?`} needs="deploy" perform={restart}>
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
      <Action verb="Remove" subject={name} needs="deploy" destroys perform={remove}>
        <p>Its tasks are stopped and its spec is forgotten. Volumes keep their data. This can't be undone.</p>
      </Action>
    </div>
  );
}

function ReplicasField({ desired }: { desired: number }) {
  const [typed, setTyped] = useState(String(desired));
  const change = typed === "" ? 0 : Number(typed) - desired;
  return (
    <>
      <label>
        Replicas
        <input
          name="replicas"
          type="number"
          min={0}
          max={LIMITS.replicas}
          required
          value={typed}
          onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        />
      </label>
      <p aria-live="polite">
        {change === 0
          ? `It has ${plural(desired, "replica")} now.`
          : `This ${change > 0 ? "adds" : "stops"} ${plural(Math.abs(change), "replica")}.`}
      </p>
    </>
  );
}
