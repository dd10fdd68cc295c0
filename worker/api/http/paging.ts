import type { Context } from "hono";
import type { Page } from "../../../schemas/api/page.ts";

/** A page's body is a plain array, as a whole list's is, so the way onward goes in a header. */
export function linked<T>(c: Pick<Context, "req" | "header">, { items, next }: Page<T>): T[] {
  if (next !== undefined) c.header("Link", `<?${new URLSearchParams({ ...c.req.query(), after: next })}>; rel="next"`);
  return items;
}
