import type { Context, TypedResponse } from "hono";
import type { Page, PageQuery } from "../../../schemas/api/page.ts";

const ROWS_PER_FETCH = 4_000;

type FetchPage<T> = (query: PageQuery) => Promise<Page<T>>;

/** The body is a plain array, whether the caller asked for a page or for the whole list. */
export async function listed<T>(
  c: Pick<Context, "req">,
  { limit, after }: PageQuery,
  fetchPage: FetchPage<T>,
): Promise<Response & TypedResponse<T[], 200, "json">> {
  const first = await fetchPage({ limit: limit ?? ROWS_PER_FETCH, after });
  const headers = new Headers({ "Content-Type": "application/json" });
  const { items, next } = first;
  if (limit !== undefined && next !== undefined)
    headers.set("Link", `<?${new URLSearchParams({ ...c.req.query(), after: next })}>; rel="next"`);
  const body = limit === undefined && next !== undefined ? streamed(first, fetchPage) : JSON.stringify(items);
  return new Response(body, { headers }) as Response & TypedResponse<T[], 200, "json">;
}

/**
 * Fetches each page only once the last has been sent. If that fails the status has long gone,
 * so the array is left open, and no parser takes it for the whole list.
 */
function streamed<T>(first: Page<T>, fetchPage: FetchPage<T>): ReadableStream<Uint8Array> {
  let after: string | undefined;
  const send = (stream: ReadableStreamDefaultController<Uint8Array>, { items, next }: Page<T>) => {
    const lead = after === undefined ? "[" : items.length > 0 ? "," : "";
    const end = next === undefined ? "]" : "";
    stream.enqueue(new TextEncoder().encode(lead + JSON.stringify(items).slice(1, -1) + end));
    after = next;
    if (next === undefined) stream.close();
  };
  return new ReadableStream(
    {
      start: (stream) => send(stream, first),
      pull: async (stream) => send(stream, await fetchPage({ limit: ROWS_PER_FETCH, after })),
    },
    { highWaterMark: 0 },
  );
}
