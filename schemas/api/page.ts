import * as z from "zod";
import { LIMITS } from "../primitives/limits.ts";

/** While there is more, an answer has a header `Link: <?…>; rel="next"`. */
export const PageQuery = z.strictObject({
  limit: z.coerce.number<number>().int().min(1).max(LIMITS.pageSize).optional().describe("Left out, the list is whole"),
  after: z.string().max(LIMITS.keyLength).optional().describe("From the last page's Link header"),
});
export type PageQuery = z.infer<typeof PageQuery>;

export interface Page<T> {
  items: T[];
  /** Pass it as `after` for the next page. Undefined on the last. */
  next?: string | undefined;
}
