import { Logs } from "../logs/logs.tsx";
import { Section } from "../parts/layout.tsx";
import { State } from "../parts/state.tsx";
import { ServiceTable } from "../service/service-table.tsx";
import { ReleaseNotice } from "../stack/release-notice.tsx";
import { Releases } from "../stack/releases.tsx";
import { RollBackStack } from "../stack/roll-back.tsx";
import { standingOf } from "../stack/standing.ts";
import type { Page } from "./page.ts";

export const stackPage = (name: string): Page => ({
  title: name,
  async read({ client, status }) {
    const stack = await client.getStack(name);
    const current = stack.releases.at(-1);
    const standing = standingOf({ name, release: current ?? null }, stack.services, status);
    const canGoBack = stack.releases.slice(0, -1).some(({ state }) => state === "succeeded");
    return (
      <>
        <header class="title">
          <h1>{name}</h1>
          {standing && <State {...standing} />}
          <div class="actions">{canGoBack && <RollBackStack name={name} />}</div>
        </header>
        {current && <ReleaseNotice stack={name} release={current} />}
        <Section title="Services">
          <ServiceTable services={stack.services} empty="No services." />
        </Section>
        <Logs of="stack" name={name} />
        <Releases stack={stack} />
      </>
    );
  },
});
