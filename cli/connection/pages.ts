import type { Page, PageQuery } from "../../schemas/api/page.ts";

/** Small enough that a control plane goes on answering its nodes between pages. */
const PAGE_SIZE = 1_000;

export async function allPages<T>(read: (query: PageQuery) => Promise<Page<T>>): Promise<T[]> {
  const all: T[] = [];
  let after: string | undefined;
  do {
    const { items, next } = await read({ limit: PAGE_SIZE, after });
    all.push(...items);
    after = next;
  } while (after !== undefined);
  return all;
}
