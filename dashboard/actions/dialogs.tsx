// A dialog lives above the page, as it was when its button was pressed.
// So no change in the cluster can close it, or turn it to something else.
import { type ComponentChildren, createContext, Fragment } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { IsLive } from "../live/use-live.ts";
import { keepFocus } from "../navigation/focus.ts";
import { Mark } from "../parts/state.tsx";
import { Notes } from "../parts/text.tsx";
import { type Access, allows, useSession } from "../session/session.ts";

interface Controls {
  show(dialog: ComponentChildren): void;
  /** For an action that fails after its dialog has closed. It stays above every page until it is closed. */
  reportFailure(text: string): void;
}

const DialogControls = createContext<Controls>({ show() {}, reportFailure() {} });

export const useDialogs = () => useContext(DialogControls);

/** Going to another `path` closes the dialog. */
export function Dialogs({ path, children }: { path: string; children: ComponentChildren }) {
  const [open, setOpen] = useState<{ key: symbol; path: string; dialog: ComponentChildren }>();
  const [failures, setFailures] = useState<string[]>([]);
  if (open && open.path !== path) setOpen(undefined);
  useEffect(() => {
    if (open && !open.dialog) keepFocus();
  }, [open]);
  const controls: Controls = {
    show: (dialog) => setOpen({ key: Symbol(), path, dialog }),
    reportFailure: (text) => setFailures((earlier) => [...new Set([...earlier, text])]),
  };
  return (
    <DialogControls.Provider value={controls}>
      {failures.length > 0 && <Failures texts={failures} close={() => setFailures([])} />}
      {children}
      {open?.path === path && <Fragment key={open.key}>{open.dialog}</Fragment>}
    </DialogControls.Provider>
  );
}

const Failures = ({ texts, close }: { texts: string[]; close(): void }) => (
  <div class="banner failures bad" role="alert">
    <Mark state="failed" />
    <Notes of={texts} />
    <button type="button" onClick={close}>
      Close
    </button>
  </div>
);

/** A button that opens a dialog, shown only to a token that may act on it. */
export function DialogButton({ verb, needs, children }: { verb: string; needs: Access; children: ComponentChildren }) {
  const { identity } = useSession();
  const isLive = useContext(IsLive);
  const { show } = useDialogs();
  if (!allows(identity, needs)) return null;
  return (
    <button type="button" disabled={!isLive} onClick={() => show(children)}>
      {verb}
    </button>
  );
}
