import { createContext } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useSession } from "../session/session.ts";
import { controlPlaneTime } from "./clock.ts";
import { follow, type News, type Subject } from "./follow.ts";
import { whileVisible } from "./while-visible.ts";

export interface Live<T> {
  /** Only while this is `live` is the value known to be true. */
  link: "connecting" | "live" | "lost";
  value?: T | undefined;
  /** When the value was last known to be true. */
  confirmedAt?: Date | undefined;
  /** Why the link is lost, or why a live one has no value. */
  trouble?: string;
}

/** False while what the page shows may be out of date. */
export const IsLive = createContext(false);

function withNews<T>(old: Live<T>, news: News<T>): Live<T> {
  switch (news.kind) {
    case "read":
      return { link: "live", value: news.value, confirmedAt: new Date() };
    case "unchanged":
      return { link: "live", value: old.value, confirmedAt: new Date() };
    case "refused":
      return { link: "live", trouble: news.error.message };
    case "lost":
      return { ...old, link: "lost", trouble: news.why };
  }
}

/** Follows the subject while the tab is in view. The last value stays until the next subject's arrives. */
export function useLive<T>(subject: Subject<T>): Live<T> {
  const { client, signOut } = useSession();
  const [live, setLive] = useState<Live<T>>({ link: "connecting" });

  useEffect(() => {
    const hear = (news: News<T>) => {
      if (news.kind === "refused" && news.error.status === 401) signOut(news.error.message);
      else setLive((old) => withNews(old, news));
    };
    return whileVisible(
      (signal) => follow({ changes: client.changes.bind(client), ping: controlPlaneTime }, subject, hear, signal),
      () => setLive((old) => (old.link === "live" ? { ...old, link: "connecting" } : old)),
    );
  }, [client, signOut, subject]);

  return live;
}
