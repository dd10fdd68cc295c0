import type { Stack } from "../../schemas/api/stack.ts";
import { worstFirst } from "../parts/order.ts";
import { useSearch } from "../parts/search.tsx";
import { State } from "../parts/state.tsx";
import { Table } from "../parts/table.tsx";
import { None, Reason, Replicas, StackLink } from "../parts/text.tsx";
import { number } from "../text/words.ts";
import type { Page } from "./page.ts";

export const stacksPage: Page = {
  title: "Stacks",
  read: async ({ client }) => <Stacks stacks={await client.listStacks()} />,
};

function Stacks({ stacks }: { stacks: Stack[] }) {
  const { box, matches } = useSearch("Name, state or service");
  const found = stacks.filter(({ name, release, services }) => matches(name, release?.state ?? "", ...services));
  return (
    <>
      <header class="title">
        <h1>Stacks</h1>
        {box}
      </header>
      <Table
        rows={worstFirst(
          found,
          ({ release }) => release?.state ?? "succeeded",
          ({ name }) => name,
        )}
        keyOf={({ name }) => name}
        empty={stacks.length === 0 ? "No stacks yet." : "No stack matches."}
        columns={{
          Stack: ({ name }) => <StackLink name={name} />,
          State: ({ release }) => (release ? <State of={release.state} /> : <None />),
          Release: ({ release }) => release?.release ?? <None />,
          Services: ({ services }) => number(services.length),
          Tasks: (stack) => <Replicas {...stack} />,
          Reason: ({ release }) => <Reason text={release?.reason ?? ""} />,
        }}
      />
    </>
  );
}
