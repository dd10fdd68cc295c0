import { ApiError } from "../../client/index.ts";
import type { Event, EventType } from "../../schemas/api/event.ts";
import { setQuery, useAddress, withQuery } from "../navigation/address.ts";
import { Timeline } from "../parts/timeline.tsx";
import { sentence } from "../text/words.ts";
import type { Page } from "./page.ts";

const PAGE_SIZE = 100;

type FirstWord<T> = T extends `${infer Word}.${string}` ? Word : never;

/** Only suggestions: the field takes any type. */
const COMMON_TYPES: (EventType | FirstWord<EventType>)[] = [
  "cluster",
  "config",
  "job",
  "node",
  "node.down",
  "registry",
  "rollout",
  "secret",
  "service",
  "task",
  "task.failed",
  "task.lost",
  "task.restarted",
  "token",
  "volume",
  "webhook",
];

export const eventsPage: Page = {
  title: "Events",
  parameters: ["type", "service", "node", "before"],
  async read({ client, query }) {
    const [type, service, node, before] = ["type", "service", "node", "before"].map(
      (key) => query.get(key) || undefined,
    );
    const found = await client
      // One more than is shown tells whether there are older ones.
      .listEvents({ type, service, node, before: before ? Number(before) : undefined, limit: PAGE_SIZE + 1 })
      .catch((error) => {
        if (error instanceof ApiError && error.code === "invalid_request") return error;
        throw error;
      });
    return (
      <>
        <header class="title">
          <h1>Events</h1>
          <Filters />
        </header>
        {found instanceof ApiError ? <p class="refusal">{sentence(found.message)}</p> : <Events events={found} />}
      </>
    );
  },
};

function Events({ events }: { events: Event[] }) {
  const isFirstPage = !useAddress().searchParams.has("before");
  const shown = events.slice(-PAGE_SIZE);
  return (
    <>
      <Timeline events={shown} />
      <nav class="pager" aria-label="Pages">
        {!isFirstPage && <a href={withQuery({ before: undefined })}>Newest</a>}
        {events.length > PAGE_SIZE && <a href={withQuery({ before: String(shown[0]?.id) })}>Older</a>}
      </nav>
    </>
  );
}

function Filters() {
  const query = useAddress().searchParams;
  const field = (name: string, label: string, list?: string) => (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      list={list}
      value={query.get(name) ?? ""}
      onInput={({ currentTarget }) => setQuery({ [name]: currentTarget.value.trim(), before: undefined })}
    />
  );
  return (
    <search class="actions">
      {field("type", "Type", "event-types")}
      {field("service", "Service")}
      {field("node", "Node")}
      <datalist id="event-types">
        {COMMON_TYPES.map((type) => (
          <option key={type} value={type} />
        ))}
      </datalist>
    </search>
  );
}
