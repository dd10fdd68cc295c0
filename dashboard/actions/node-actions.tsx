import type { Availability, Node } from "../../schemas/node.ts";
import { navigate } from "../navigation/address.ts";
import { usePaths, useSession } from "../session/session.ts";
import { Action } from "./action.tsx";

/** The node is named by its id, because another host may take its name while a dialog is open. */
export function NodeActions({ node: { id, name, availability } }: { node: Node }) {
  const { client } = useSession();
  const paths = usePaths();
  const set = (availability: Availability) => () => client.updateNode(id, { availability });
  const remove = (field: (name: string) => string) =>
    client.removeNode(id, { force: field("force") !== "" }).then(() => navigate(paths.nodes));
  return (
    <div class="actions">
      {availability !== "active" && (
        <Action verb="Activate" subject={name} needs="admin" perform={set("active")}>
          <p>It takes tasks again, and global services start on it.</p>
        </Action>
      )}
      {availability !== "drain" && (
        <Action verb="Drain" subject={name} needs="admin" destroys perform={set("drain")}>
          <p>Its tasks are stopped and its replicas move to other nodes. It takes no more until it is activated.</p>
        </Action>
      )}
      <Action verb="Remove" subject={name} needs="admin" destroys perform={remove}>
        <p>Its tasks are pruned and its credential ends. To come back, the host has to join again.</p>
        <label class="choice">
          <input type="checkbox" name="force" />
          Force: even if it is live, or is the home of a volume whose services would start elsewhere on an empty one
        </label>
      </Action>
    </div>
  );
}
