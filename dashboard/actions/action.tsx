import type { ComponentChildren } from "preact";
import { useContext, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { ApiError } from "../../client/index.ts";
import { IsLive } from "../live/use-live.ts";
import { navigate } from "../navigation/address.ts";
import { onSubmit } from "../parts/forms.ts";
import { Reason } from "../parts/text.tsx";
import type { Access } from "../session/session.ts";
import { messageOf, sentence } from "../text/words.ts";
import { DialogButton, useDialogs } from "./dialogs.tsx";

interface Props {
  verb: string;
  subject: string;
  /** For a verb that the subject can't simply follow. */
  question?: string;
  destroys?: boolean;
  disabled?: boolean;
  perform(field: (name: string) => string): Promise<unknown>;
  /** Where to go afterwards, unless the dialog has been closed. */
  leadsTo?: string;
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

const whyRefused = (error: unknown) =>
  error instanceof ApiError && error.code === "stale_version"
    ? "it has changed since you opened this, so nothing was done: look at it again"
    : messageOf(error);

export function Confirmation({ verb, subject, question, destroys, disabled, perform, leadsTo, children }: Props) {
  const { show, reportFailure } = useDialogs();
  const title = question ?? `${verb} ${subject}`;
  const cancel = useRef<HTMLButtonElement>(null);
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const isLive = useContext(IsLive);
  const [attempt, setAttempt] = useState<{ underWay?: boolean; refusal?: string }>({});
  useLayoutEffect(() => dialog.current?.showModal(), []);

  const submit = onSubmit(async (field) => {
    // The button that was pressed is about to be disabled, which would drop the focus.
    cancel.current?.focus();
    setAttempt({ underWay: true });
    try {
      await perform(field);
      if (!dialog.current?.open) return;
      dialog.current.close();
      if (leadsTo) navigate(leadsTo);
    } catch (error) {
      if (dialog.current?.open) setAttempt({ refusal: whyRefused(error) });
      else reportFailure(`“${title}” failed: ${whyRefused(error)}.`);
    }
  });

  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={() => show(null)}>
      <form onSubmit={submit}>
        <h2 id={id}>{title}?</h2>
        {children}
        {attempt.refusal && <Refusal text={attempt.refusal} />}
        {attempt.underWay && (
          <p class="quiet" role="status">
            It is under way. Closing this doesn't stop it.
          </p>
        )}
        {/* Cancel comes first, so it has the focus and a stray Enter destroys nothing. */}
        <footer>
          <button ref={cancel} type="button" onClick={() => dialog.current?.close()}>
            {attempt.underWay ? "Close" : "Cancel"}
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
