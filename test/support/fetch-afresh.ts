const plainFetch = fetch;

/** A `fetch` whose connection ends with its answer, for the reason that client/http.ts gives. */
export function fetchAfresh(url: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  const headers = new Headers(init.headers ?? (url instanceof Request ? url.headers : undefined));
  headers.set("connection", "close");
  return plainFetch(url, { ...init, headers });
}
