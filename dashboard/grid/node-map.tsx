import { useMemo } from "preact/hooks";
import { pathsIn } from "../navigation/places.ts";
import { lookOf } from "../parts/looks.ts";
import { Mark } from "../parts/state.tsx";
import { useSession } from "../session/session.ts";
import type { Column } from "./arrange.ts";

/** Every node as a small square, when the matrix can show only some. The keyboard reaches them through the matrix. */
export function NodeMap({ columns }: { columns: Column[] }) {
  const { cluster } = useSession().client;
  return useMemo(() => {
    const paths = pathsIn(cluster);
    return (
      <div class="node-map" aria-hidden="true">
        {columns.map(({ name, worst }) => (
          <a
            key={name}
            class={worst === "hole" ? worst : lookOf(worst).tone}
            href={paths.node(name)}
            title={`${name}: ${worst === "hole" ? "a global service has no task here" : worst}`}
            tabIndex={-1}
          >
            {worst !== "ready" && <Mark state={worst} />}
          </a>
        ))}
      </div>
    );
  }, [columns, cluster]);
}
