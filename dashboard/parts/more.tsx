import { useState } from "preact/hooks";
import { number } from "../text/words.ts";

const STEP = 100;

/** The first of a list that may run to thousands, and a button for more if there are any. */
export function useFirst<T>(items: T[], count: number) {
  const [limit, setLimit] = useState(count);
  const hidden = items.length - limit;
  const more = hidden > 0 && (
    <button type="button" class="plain more" onClick={() => setLimit(limit + STEP)}>
      Show {hidden > STEP ? `${STEP} of ${number(hidden)}` : hidden} more
    </button>
  );
  return { shown: items.slice(0, limit), more };
}
