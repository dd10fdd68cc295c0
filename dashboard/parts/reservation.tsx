import type { Node } from "../../schemas/api/node.ts";
import { formatBytes } from "../../schemas/primitives/bytes.ts";
import { number } from "../text/words.ts";
import { Gauge } from "./gauge.tsx";

const FORMATS = { cpus: number, memoryBytes: formatBytes };

/** How much of a node's CPU or memory is reserved. */
export function Reservation({ node, of }: { node: Node; of: keyof typeof FORMATS }) {
  const [reserved, capacity] = [node.reserved[of], node.capacity[of]];
  return (
    <span class="reservation">
      <Gauge part={reserved} whole={capacity} />
      <span>
        {FORMATS[of](reserved)} <span class="quiet">of {FORMATS[of](capacity)}</span>
      </span>
    </span>
  );
}
