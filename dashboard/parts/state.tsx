import { lookOf, type Shown } from "./looks.ts";

export function Mark({ state }: { state: Shown }) {
  const { tone, path } = lookOf(state);
  return (
    <svg class={`mark ${tone}`} viewBox="0 0 12 12" aria-hidden="true">
      <path d={path} />
    </svg>
  );
}

export interface Standing {
  of: Shown;
  /** For when the remark is worse news than the state. */
  looksLike?: Shown;
  remark?: string | undefined;
}

export const wordsOf = ({ of, remark }: Standing) => (remark ? `${of} (${remark})` : of);

/** A state in the API's own word, beside its mark. */
export const State = ({ of, looksLike = of, remark }: Standing) => (
  <span class={`state ${lookOf(looksLike).tone}`}>
    <Mark state={looksLike} />
    {wordsOf({ of, remark })}
  </span>
);
