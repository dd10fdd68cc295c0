import { useFirst } from "./more.tsx";
import { Mark } from "./state.tsx";
import { NodeLink, Reason } from "./text.tsx";

/** The nodes that were to send `what`, and why each hasn't. */
export function Missing({ what, missing }: { what: string; missing: { node: string; reason: string }[] }) {
  const { shown, more } = useFirst(missing, 4);
  return (
    <ul class="missing" aria-live="polite">
      {shown.map(({ node, reason }) => (
        <li key={node}>
          <Mark state="lost" /> {what} from <NodeLink name={node} /> are missing: <Reason text={reason} />
        </li>
      ))}
      {more && <li>{more}</li>}
    </ul>
  );
}
