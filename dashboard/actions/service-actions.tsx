import { useState } from "preact/hooks";
import { LIMITS } from "../../schemas/limits.ts";
import type { Service } from "../../schemas/service.ts";
import { navigate } from "../navigation/address.ts";
import { plural } from "../parts/words.ts";
import { usePaths, useSession } from "../session/session.ts";
import { Action } from "./action.tsx";

export function ServiceActions({ service: { name, mode, desired } }: { service: Service }) {
  const { client } = useSession();
  const paths = usePaths();
  const scale = (field: (name: string) => string) => client.scaleService(name, Number(field("replicas")));
  const remove = () => client.removeService(name).then(() => navigate(paths.services));
  return (
    <div class="actions">
      {mode === "replicated" && (
        <Action verb="Scale" subject={name} needs="deploy" perform={scale}>
          <ReplicasField desired={desired} />
        </Action>
      )}
      <Action verb="Restart" subject={name} needs="deploy" destroys perform={() => client.restartService(name)}>
        <p>Each of its tasks is replaced by a new one, with the same spec.</p>
      </Action>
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
