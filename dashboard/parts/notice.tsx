import type { ComponentChildren } from "preact";
import { lookOf, type Shown } from "./looks.ts";
import { Mark } from "./state.tsx";

interface Props {
  /** Names it for a screen reader, whatever its headline is at the time. */
  about: string;
  looksLike: Shown;
  headline: string;
  action?: ComponentChildren;
  children: ComponentChildren;
}

/** Work that is under way, or how it ended, in the colour of its state. */
export const Notice = ({ about, looksLike, headline, action, children }: Props) => (
  <section class={`notice ${lookOf(looksLike).tone}`} aria-label={about}>
    <div class="headline">
      <Mark state={looksLike} />
      <h2 aria-live="polite">{headline}</h2>
      {action}
    </div>
    {children}
  </section>
);
