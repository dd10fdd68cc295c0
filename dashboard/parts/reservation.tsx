import { formatBytes } from "../../schemas/bytes.ts";
import type { Node } from "../../schemas/node.ts";
import { number } from "./words.ts";

const FORMATS = { cpus: number, memoryBytes: formatBytes };

/** How much of a node's CPU or memory is reserved. */
export function Reservation({ node, of }: { node: Node; of: keyof typeof FORMATS }) {
  const [reserved, capacity] = [node.reserved[of], node.capacity[of]];
  return (
    <span class="reservation">
      <span class="gauge">
        <span style={{ width: `${capacity && Math.min(100, (100 * reserved) / capacity)}%` }} />
      </span>
      <span>
        {FORMATS[of](reserved)} <span class="quiet">of {FORMATS[of](capacity)}</span>
      </span>
    </span>
  );
}
