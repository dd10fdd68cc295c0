import type { Node } from "../../schemas/api/node.ts";
import { Notice } from "../parts/notice.tsx";
import { Reason, ServiceLinks } from "../parts/text.tsx";
import { Time } from "../parts/time.tsx";
import { plural } from "../text/words.ts";

export function DrainNotice({ node: { drain, running, status }, now }: { node: Node; now: number }) {
  if (!drain) return null;
  const { done, reason, deadline, stranded, dataLeftBy } = drain;
  // A node that is out of reach has nothing left to wait for, but nobody has seen its tasks stop.
  const [looksLike, ending] =
    status === "ready"
      ? (["ready", "the host is safe to reboot"] as const)
      : (["left", `the node is ${status}`] as const);
  return (
    <Notice about="Drain" looksLike={done ? looksLike : "drain"} headline={done ? `Drained: ${ending}` : "Draining"}>
      {reason && <Reason text={reason} />}
      {!done && (
        <p class="progress">
          <span>{plural(running, "task")} still running here</span>
          <span>
            {Date.parse(deadline) > now ? "what remains is stopped on " : "the deadline passed on "}
            <Time of={deadline} dated zoned />
          </span>
        </p>
      )}
      {stranded.length > 0 && (
        <div>
          <strong>Stranded:</strong> <ServiceLinks names={stranded} /> can't move, because{" "}
          {stranded.length === 1 ? "its" : "their"} data is here. Activate the node, or release the data with{" "}
          <code>muster volume release</code>.
        </div>
      )}
      {dataLeftBy.length > 0 && (
        <div>
          <strong>Data stays here:</strong> the anonymous volumes and unpinned binds of{" "}
          <ServiceLinks names={dataLeftBy} /> don't move with {dataLeftBy.length === 1 ? "it" : "them"}.
        </div>
      )}
    </Notice>
  );
}
