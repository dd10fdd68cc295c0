import { lookOf, type Shown } from "./looks.ts";

export function Mark({ state }: { state: Shown }) {
  const { tone, path } = lookOf(state);
  return (
    <svg class={`mark ${tone}`} viewBox="0 0 12 12" aria-hidden="true">
      <path d={path} />
    </svg>
  );
}

interface Props {
  of: Shown;
  /** For when the remark is worse news than the state. */
  looksLike?: Shown;
  remark?: string;
}

/** A state in the API's own word, beside its mark. */
export const State = ({ of, looksLike = of, remark }: Props) => (
  <span class={`state ${lookOf(looksLike).tone}`}>
    <Mark state={looksLike} />
    {of}
    {remark && ` (${remark})`}
  </span>
);
