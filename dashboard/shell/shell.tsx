import { useEffect, useMemo } from "preact/hooks";
import { Dialogs } from "../actions/dialogs.tsx";
import { IsLive, useLive } from "../live/use-live.ts";
import { keepFocus } from "../navigation/focus.ts";
import type { Place } from "../navigation/places.ts";
import { pageAt } from "../pages/index.ts";
import { useSession } from "../session/session.ts";
import { Absent, NotLoaded } from "./absent.tsx";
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
        const content = page ? (
          await page.read({ client, status, query })
        ) : (
          <Absent why="there is no such page" place={place} />
        );
        return { path, status, content };
      },
    }),
    [client, path, parameters],
  );
  const live = useLive(subject);
  const { link, trouble } = live;
  // The last page stays for the moment that the next takes to load, but not through an outage.
  const value = link === "lost" && live.value?.path !== path ? undefined : live.value;
  const title = page?.title ?? "Not found";

  // A tab's title is seen while it rests, so it names no state.
  useEffect(() => {
    document.title = `${title} · ${client.cluster} · Muster`;
  }, [title, client]);

  useEffect(() => {
    if (value) keepFocus();
  }, [value]);

  return (
    <IsLive.Provider value={link === "live" && value?.path === path}>
      <Header section={place.section} link={link} />
      {link === "lost" && <LostBanner {...live} confirmedAt={value && live.confirmedAt} />}
      <Dialogs path={path}>
        <main tabIndex={-1} data-link={link} aria-busy={value && value.path !== path}>
          {value?.status.cluster.brake && <BrakeBanner {...value.status.cluster.brake} />}
          {value && <div key={value.path}>{value.content}</div>}
          {!value && link === "live" && trouble && <Absent why={trouble} place={place} />}
          {!value && link === "lost" && <NotLoaded title={title} />}
        </main>
      </Dialogs>
    </IsLive.Provider>
  );
}
