import type { Problem, Status } from "../../schemas/api/status.ts";
import { useFirst } from "../parts/more.tsx";
import { Mark } from "../parts/state.tsx";
import { Reason } from "../parts/text.tsx";
import { usePaths } from "../session/session.ts";
import { number } from "../text/words.ts";

export function Problems({ problems, problemCount, warnings }: Status) {
  const paths = usePaths();
  if (problems.length + warnings.length === 0) return null;
  const kinds = [...new Set(problems.map(({ kind }) => kind))];
  const unlisted = problemCount - problems.length;
  return (
    <section class="problems" aria-label="Problems">
      {kinds.map((kind) => (
        <OfOneKind key={kind} problems={problems.filter((problem) => problem.kind === kind)} />
      ))}
      {warnings.length > 0 && (
        <ul>
          {warnings.map(({ kind, message, reason }) => (
            <li key={kind}>
              <Mark state="unhealthy" />
              <a href={paths.nodes}>{message}</a>
              <Reason text={reason} />
            </li>
          ))}
        </ul>
      )}
      {unlisted > 0 && <p class="quiet">{number(unlisted)} more are too many to list here: see Nodes and Services.</p>}
    </section>
  );
}

/** Cut short, so that fifty nodes that are down don't bury one service that is. */
function OfOneKind({ problems }: { problems: Problem[] }) {
  const paths = usePaths();
  const { shown, more } = useFirst(problems, 4);
  return (
    <ul>
      {shown.map(({ kind, node, service, message, reason }) => {
        const href = service ? paths.service(service) : node ? paths.node(node) : paths.nodes;
        return (
          <li key={href}>
            <Mark state={kind === "node-down" ? "down" : "blocked"} />
            <a href={href}>{message}</a>
            <Reason text={reason} />
          </li>
        );
      })}
      {more && <li>{more}</li>}
    </ul>
  );
}
