// The address bar is the only store of where the user is, so whatever they see can be shared.
import { useLayoutEffect, useMemo, useState } from "preact/hooks";

export function navigate(href: string, { replace = false } = {}): void {
  const samePage = new URL(href, location.href).pathname === location.pathname;
  history[replace ? "replaceState" : "pushState"](null, "", href);
  if (!samePage) scrollTo(0, 0);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** The present address with these parameters set, or removed where they are empty. */
export function withQuery(changes: Record<string, string | undefined>): string {
  const url = new URL(location.href);
  for (const [key, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(key, value);
    else url.searchParams.delete(key);
  }
  return url.pathname + url.search;
}

/** Adjusts the page without adding a step for the Back button. */
export const setQuery = (changes: Record<string, string | undefined>) =>
  navigate(withQuery(changes), { replace: true });

export function useAddress(): URL {
  const [href, setHref] = useState(location.href);
  useLayoutEffect(() => {
    const update = () => setHref(location.href);
    addEventListener("popstate", update);
    return () => removeEventListener("popstate", update);
  }, []);
  return useMemo(() => new URL(href), [href]);
}

/** Has plain links between the dashboard's pages work without a reload. */
export function followLinks(): void {
  document.addEventListener("click", (event) => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    const link = event.target instanceof Element && event.target.closest<HTMLAnchorElement>('a[href^="/"]');
    if (!link) return;
    event.preventDefault();
    navigate(link.href);
  });
}
