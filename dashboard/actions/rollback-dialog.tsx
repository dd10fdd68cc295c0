import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../text/words.ts";
import { Confirmation, Refusal } from "./action.tsx";

/** What a dry run says, less what changes by itself, such as which tasks run where. */
export interface Preview<Details> {
  /** The revision or release that it returns to. */
  to: number;
  /** Something would be left on an old version of a secret. */
  usesOldSecrets: boolean;
  details: Details;
  /** Carries it out, unless the service or stack has changed since the dry run. */
  rollBack(): Promise<unknown>;
}

interface Props<Details> {
  name: string;
  noun: "revision" | "release";
  /** Default: the API's choice. */
  to: number | undefined;
  preview(to: number | undefined, keepSecrets: boolean): Promise<Preview<Details>>;
  children(preview: Preview<Details>): ComponentChildren;
}

/** Shows a dry run, and rolls back only if another at that moment says the same. */
export function RollbackDialog<Details>({ name, noun, to, preview, children }: Props<Details>) {
  const [keepSecrets, setKeepSecrets] = useState(false);
  const [last, setLast] = useState<{ keepSecrets: boolean; shown?: Preview<Details>; refusal?: string }>();
  const [target, setTarget] = useState(to);
  const { shown, refusal } = last ?? {};
  const isCurrent = last?.keepSecrets === keepSecrets;
  const offersToKeep = keepSecrets || last?.keepSecrets || shown?.usesOldSecrets;

  useEffect(() => {
    let isWanted = true;
    preview(target, keepSecrets).then(
      (shown) => {
        if (!isWanted) return;
        setTarget(shown.to);
        setLast({ keepSecrets, shown });
      },
      (error) => isWanted && setLast({ keepSecrets, refusal: messageOf(error) }),
    );
    return () => {
      isWanted = false;
    };
  }, [keepSecrets]);

  async function perform() {
    const latest = await preview(target, keepSecrets);
    if (JSON.stringify(latest) === JSON.stringify(shown)) return latest.rollBack();
    setLast({ keepSecrets, shown: latest });
    throw new Error("the plan has changed since you opened this, so nothing was done: read it again");
  }

  return (
    <Confirmation
      verb="Roll back"
      subject={target === undefined ? name : `${name} to ${noun} ${target}`}
      destroys
      disabled={!isCurrent || !shown}
      perform={perform}
    >
      {!last && <p class="quiet">Making a plan…</p>}
      {shown && children(shown)}
      {refusal && <Refusal text={refusal} />}
      {offersToKeep && (
        <label class="choice">
          <input type="checkbox" checked={keepSecrets} onChange={() => setKeepSecrets(!keepSecrets)} />
          Keep the current secrets: for when the old ones no longer work
        </label>
      )}
    </Confirmation>
  );
}
