import type { Volume } from "../../schemas/api/volume.ts";
import { Section } from "../parts/layout.tsx";
import { Table } from "../parts/table.tsx";
import { Reason } from "../parts/text.tsx";
import { Ago } from "../parts/time.tsx";

export function OrphanedVolumes({ volumes, now }: { volumes: Volume[]; now: number }) {
  const orphans = volumes.flatMap(({ name, createdAt, orphan }) => (orphan ? { name, createdAt, ...orphan } : []));
  if (orphans.length === 0) return null;
  return (
    <Section title="Orphaned volumes">
      <p>
        No task uses these anonymous volumes, but they may hold data. To delete one, run{" "}
        <code>docker volume rm NAME</code> on this node.
      </p>
      <Table
        rows={orphans}
        keyOf={({ name }) => name}
        empty="None."
        columns={{
          Volume: ({ name }) => <Reason text={name} />,
          "Last used by": ({ service, slot }) => `${service}.${slot}`,
          "Mounted at": ({ target }) => <Reason text={target} />,
          Created: ({ createdAt }) => <Ago of={createdAt} now={now} />,
        }}
      />
    </Section>
  );
}
