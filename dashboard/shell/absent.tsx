import type { Place } from "../navigation/places.ts";
import { Reason } from "../parts/text.tsx";
import { usePaths } from "../session/session.ts";
import { sentence } from "../text/words.ts";

const EVENT_FILTERS: Record<string, string> = { nodes: "node=", services: "service=", stacks: "q=stack+" };

/** What has been removed still has its events, which say when and why. */
export function Absent({ why, place: { section, name } }: { why: string; place: Place }) {
  const paths = usePaths();
  const filter = name !== undefined && Object.hasOwn(EVENT_FILTERS, section) && EVENT_FILTERS[section];
  return (
    <header class="title">
      <h1>Nothing to show</h1>
      <p>
        <Reason text={sentence(why)} />
      </p>
      <p>
        {filter ? (
          <>
            See <a href={`${paths.events}?${filter}${name}`}>what happened to it</a>, or{" "}
            <a href={`${paths.overview}/${section}`}>all {section}</a>.
          </>
        ) : (
          <a href="/">Go to the overview</a>
        )}
      </p>
    </header>
  );
}

/** Stands in for a page that was asked for while the control plane is out of reach. */
export const NotLoaded = ({ title }: { title: string }) => (
  <header class="title">
    <h1>{title}</h1>
    <p>This page loads when the control plane answers again.</p>
  </header>
);
