import type { ComponentChildren } from "preact";
import { useContext, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { IsLive } from "../live/use-live.ts";
import { onSubmit } from "../parts/forms.ts";
import { Reason } from "../parts/text.tsx";
import type { Access } from "../session/session.ts";
import { messageOf, sentence } from "../text/words.ts";
import { DialogButton, useShowDialog } from "./dialogs.tsx";

interface Props {
  verb: string;
  subject: string;
  /** For a verb that the subject can't simply follow. */
  question?: string;
  destroys?: boolean;
  disabled?: boolean;
  perform(field: (name: string) => string): Promise<unknown>;
  /** What will happen, and any fields. */
  children: ComponentChildren;
}

/** A button that asks before it acts. */
export const Action = ({ needs, ...props }: Props & { needs: Access }) => (
  <DialogButton verb={props.verb} needs={needs}>
    <Confirmation {...props} />
  </DialogButton>
);

export const Refusal = ({ text }: { text: string }) => (
  <p class="refusal" role="alert">
    <Reason text={sentence(text)} />
  </p>
);

export function Confirmation({ verb, subject, question, destroys, disabled, perform, children }: Props) {
  const show = useShowDialog();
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
    <dialog ref={dialog} aria-labelledby={id} onClose={() => show(null)}>
      <form onSubmit={submit}>
        <h2 id={id}>{question ?? `${verb} ${subject}?`}</h2>
        {children}
        {attempt.refusal && <Refusal text={attempt.refusal} />}
        {/* Cancel comes first, so it has the focus and a stray Enter destroys nothing. */}
        <footer>
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button
            type="submit"
            class={destroys ? "danger" : "primary"}
            disabled={disabled || attempt.underWay || !isLive}
          >
            {verb}
          </button>
        </footer>
      </form>
    </dialog>
  );
}
