import type { Stack } from "../../schemas/api/stack.ts";
import { worstFirst } from "../parts/order.ts";
import { useSearch } from "../parts/search.tsx";
import { type Standing, State, wordsOf } from "../parts/state.tsx";
import { Table } from "../parts/table.tsx";
import { None, Reason, Replicas, StackLink } from "../parts/text.tsx";
import { standingOf } from "../stack/standing.ts";
import { number } from "../text/words.ts";
import type { Page } from "./page.ts";

export const stacksPage: Page = {
  title: "Stacks",
  async read({ client, status }) {
    const [stacks, services] = await Promise.all([client.listStacks(), client.listServices()]);
    const rows = stacks.map((stack) => ({
      ...stack,
      standing: standingOf(stack, services, status),
      reason: stack.release?.reason || (status.problems.find((problem) => problem.stack === stack.name)?.reason ?? ""),
    }));
    return <Stacks stacks={rows} />;
  },
};

type Row = Stack & { standing: Standing | undefined; reason: string };

function Stacks({ stacks }: { stacks: Row[] }) {
  const { box, matches } = useSearch("Name, state or service");
  const found = stacks.filter(({ name, standing, reason, services }) =>
    matches(name, standing ? wordsOf(standing) : "", reason, ...services),
  );
  return (
    <>
      <header class="title">
        <h1>Stacks</h1>
        {box}
      </header>
      <Table
        rows={worstFirst(
          found,
          ({ standing }) => standing?.looksLike ?? standing?.of ?? "succeeded",
          ({ name }) => name,
        )}
        keyOf={({ name }) => name}
        empty={stacks.length === 0 ? "No stacks yet." : "No stack matches."}
        columns={{
          Stack: ({ name }) => <StackLink name={name} />,
          State: ({ standing }) => (standing ? <State {...standing} /> : <None />),
          Release: ({ release }) => release?.release ?? <None />,
          Services: ({ services }) => number(services.length),
          Tasks: (stack) => <Replicas {...stack} />,
          Reason: ({ reason }) => <Reason text={reason} />,
        }}
      />
    </>
  );
}
