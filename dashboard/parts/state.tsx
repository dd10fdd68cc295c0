import { lookOf, type Shown } from "./looks.ts";

export function Mark({ state }: { state: Shown }) {
  const { tone, path } = lookOf(state);
  return (
    <svg class={`mark ${tone}`} viewBox="0 0 12 12" aria-hidden="true">
      <path d={path} />
    </svg>
  );
}

/** A state in the API's own word, beside its mark. */
export const State = ({ of }: { of: Shown }) => (
  <span class={`state ${lookOf(of).tone}`}>
    <Mark state={of} />
    {of}
  </span>
);
