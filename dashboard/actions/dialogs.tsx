// A dialog lives above the page, as it was when its button was pressed.
// So no change in the cluster can close it, or turn it to something else.
import { type ComponentChildren, createContext } from "preact";
import { useContext, useState } from "preact/hooks";
import { IsLive } from "../live/use-live.ts";
import { type Access, allows, useSession } from "../session/session.ts";

const ShowDialog = createContext<(dialog: ComponentChildren) => void>(() => {});

export const useShowDialog = () => useContext(ShowDialog);

/** Going to another `path` closes the dialog. */
export function Dialogs({ path, children }: { path: string; children: ComponentChildren }) {
  const [open, setOpen] = useState<{ path: string; dialog: ComponentChildren }>();
  if (open && open.path !== path) setOpen(undefined);
  return (
    <ShowDialog.Provider value={(dialog) => setOpen({ path, dialog })}>
      {children}
      {open?.path === path && open.dialog}
    </ShowDialog.Provider>
  );
}

/** A button that opens a dialog, shown only to a token that may act on it. */
export function DialogButton({ verb, needs, children }: { verb: string; needs: Access; children: ComponentChildren }) {
  const { identity } = useSession();
  const isLive = useContext(IsLive);
  const show = useShowDialog();
  if (!allows(identity, needs)) return null;
  return (
    <button type="button" disabled={!isLive} onClick={() => show(children)}>
      {verb}
    </button>
  );
}
