// The dialogs' fields. Each says, as it is typed in, what its value would do or what is wrong with it.
import { useId, useState } from "preact/hooks";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import { parseDuration, toMs } from "../../schemas/primitives/milliseconds.ts";
import { number, plural } from "../text/words.ts";

const LONGEST_DRAIN = "7d";

interface Props {
  name: string;
  label: string;
  initial: string;
  inputMode?: "numeric";
  /** What to type, for when `effectOf` makes nothing of the text. */
  advice: string;
  effectOf(text: string): string | undefined;
}

function Field({ label, initial, advice, effectOf, ...input }: Props) {
  const id = useId();
  const [typed, setTyped] = useState(initial);
  const effect = effectOf(typed.trim());
  return (
    <>
      <label>
        {label}
        <input
          {...input}
          ref={(element) => element?.setCustomValidity(effect ? "" : advice)}
          autocomplete="off"
          aria-invalid={!effect}
          aria-describedby={id}
          value={typed}
          onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        />
      </label>
      <p id={id} class={effect ? undefined : "refusal"} aria-live="polite">
        {effect ?? advice}
      </p>
    </>
  );
}

export function ReplicasField({ desired }: { desired: number }) {
  function effectOf(text: string) {
    if (!/^\d+$/.test(text) || Number(text) > LIMITS.replicas) return undefined;
    const change = Number(text) - desired;
    if (change === 0) return `It has ${plural(desired, "replica")} now.`;
    return `This ${change > 0 ? "adds" : "stops"} ${plural(Math.abs(change), "replica")}.`;
  }
  const advice = `Enter a whole number from 0 to ${number(LIMITS.replicas)}.`;
  return (
    <Field
      name="replicas"
      label="Replicas"
      inputMode="numeric"
      initial={String(desired)}
      advice={advice}
      effectOf={effectOf}
    />
  );
}

export function DeadlineField() {
  function effectOf(text: string) {
    const ms = parseDuration(text);
    if (ms === undefined || ms > toMs(LONGEST_DRAIN)) return undefined;
    return `Tasks that are still there ${ms === 0 ? "now" : `${text} from now`} are stopped, replaced or not.`;
  }
  const advice = `Enter a time such as 30s, 5m or 2h, of at most ${LONGEST_DRAIN}.`;
  return <Field name="deadline" label="Stop what remains after" initial="5m" advice={advice} effectOf={effectOf} />;
}
