import type { ComponentChildren } from "preact";
import { useContext, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { IsLive } from "../live/use-live.ts";
import { onSubmit } from "../parts/forms.ts";
import { Reason } from "../parts/text.tsx";
import { type Access, allows, useSession } from "../session/session.ts";
import { messageOf, sentence } from "../text/words.ts";

interface Props {
  verb: string;
  subject: string;
  /** For a verb that the subject can't simply follow. */
  question?: string;
  needs: Access;
  destroys?: boolean;
  perform(field: (name: string) => string): Promise<unknown>;
  /** What will happen, and any fields. */
  children: ComponentChildren;
}

/** A button that asks before it acts, shown only to a token that may. */
export function Action(props: Props) {
  const { identity } = useSession();
  const isLive = useContext(IsLive);
  const [asking, setAsking] = useState(false);
  if (!allows(identity, props.needs)) return null;
  return (
    <>
      <button type="button" disabled={!isLive} onClick={() => setAsking(true)}>
        {props.verb}
      </button>
      {asking && <Confirmation {...props} onClose={() => setAsking(false)} />}
    </>
  );
}

function Confirmation({ verb, subject, question, destroys, perform, children, onClose }: Props & { onClose(): void }) {
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const isLive = useContext(IsLive);
  const [attempt, setAttempt] = useState<{ underWay?: boolean; refusal?: string }>({});
  useLayoutEffect(() => dialog.current?.showModal(), []);

  const submit = onSubmit(async (field) => {
    setAttempt({ underWay: true });
    try {
      await perform(field);
      dialog.current?.close();
    } catch (error) {
      setAttempt({ refusal: messageOf(error) });
    }
  });

  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={onClose}>
      <form onSubmit={submit}>
        <h2 id={id}>{question ?? `${verb} ${subject}?`}</h2>
        {children}
        {attempt.refusal && (
          <p class="refusal" role="alert">
            <Reason text={sentence(attempt.refusal)} />
          </p>
        )}
        {/* Cancel comes first, so it has the focus and a stray Enter destroys nothing. */}
        <footer>
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class={destroys ? "danger" : "primary"} disabled={attempt.underWay || !isLive}>
            {verb}
          </button>
        </footer>
      </form>
    </dialog>
  );
}
