import { useEffect, useMemo, useRef } from "preact/hooks";
import { Dialogs } from "../actions/dialogs.tsx";
import { IsLive, useLive } from "../live/use-live.ts";
import type { Place } from "../navigation/places.ts";
import { pageAt } from "../pages/index.ts";
import { Reason } from "../parts/text.tsx";
import { useSession } from "../session/session.ts";
import { sentence } from "../text/words.ts";
import { BrakeBanner, LostBanner } from "./banners.tsx";
import { Header } from "./header.tsx";

export function Shell({ place, query }: { place: Place; query: URLSearchParams }) {
  const { client } = useSession();
  const page = pageAt(place);
  const path = [client.cluster, place.section, place.name].join("/");
  const parameters = JSON.stringify(page?.parameters?.map((name) => query.get(name)));

  // `path` and `parameters` stand for the page and the query.
  const subject = useMemo(
    () => ({
      refreshMs: page?.refreshMs,
      async read() {
        const status = await client.getStatus();
        const content = page ? await page.read({ client, status, query }) : <Absent why="there is no such page" />;
        return { path, status, content };
      },
    }),
    [client, path, parameters],
  );
  const live = useLive(subject);
  const { link, value, trouble } = live;

  // A tab's title is seen while it rests, so it names no state.
  useEffect(() => {
    document.title = `${page?.title ?? "Not found"} · ${client.cluster} · Muster`;
  }, [page?.title, client]);

  // A followed link is gone from the page, and would take the keyboard's place with it.
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    if (value?.path && document.activeElement === document.body) main.current?.focus({ preventScroll: true });
  }, [value?.path]);

  return (
    <IsLive.Provider value={link === "live" && value?.path === path}>
      <Header section={place.section} link={link} />
      {link === "lost" && <LostBanner {...live} />}
      <Dialogs path={path}>
        <main ref={main} tabIndex={-1} data-link={link} aria-busy={value && value.path !== path}>
          {value?.status.cluster.brake && <BrakeBanner {...value.status.cluster.brake} />}
          {value && <div key={value.path}>{value.content}</div>}
          {!value && link === "live" && trouble && <Absent why={trouble} />}
        </main>
      </Dialogs>
    </IsLive.Provider>
  );
}

const Absent = ({ why }: { why: string }) => (
  <header class="title">
    <h1>Nothing to show</h1>
    <p>
      <Reason text={sentence(why)} />
    </p>
  </header>
);
