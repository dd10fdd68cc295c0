import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Task } from "../../schemas/api/task.ts";
import { DialogButton, useDialogs } from "../actions/dialogs.tsx";
import { onSubmit } from "../parts/forms.ts";
import { Mark } from "../parts/state.tsx";
import { isUp, nameOf } from "../parts/tasks.ts";
import { Reason } from "../parts/text.tsx";
import { sentence } from "../text/words.ts";
import { type Progress, useTerminal } from "./use-terminal.ts";

/** A terminal has no address, so no link can start anything in a task. */
export const terminalButton = (task: Task) =>
  isUp(task) && (
    <DialogButton verb="Terminal" needs="deploy">
      <TerminalDialog task={task} />
    </DialogButton>
  );

function TerminalDialog({ task }: { task: Task }) {
  const { show } = useDialogs();
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const close = useRef<HTMLButtonElement>(null);
  const status = useRef<HTMLParagraphElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const { box, progress, line, reconnect } = useTerminal(task.id, () => close.current?.focus());
  const { phase } = progress;

  // Keys that were meant for the task mustn't press a button.
  useEffect(() => {
    if (phase !== "connected") status.current?.focus();
  }, [phase]);

  return (
    <dialog ref={dialog} class="terminal-dialog" aria-labelledby={id} onClose={() => show(null)}>
      <header>
        <h2 id={id}>
          {nameOf(task)} <span class="quiet">on</span> {task.node}
        </h2>
        <button ref={close} type="button" onClick={() => dialog.current?.close()}>
          Close
        </button>
      </header>
      <div class="screen">
        <div ref={box} />
      </div>
      <footer>
        <p ref={status} role="status" tabIndex={-1}>
          <Status progress={progress} />
        </p>
        {(phase === "exited" || phase === "ended") && <Reconnect last={line} reconnect={reconnect} />}
      </footer>
    </dialog>
  );
}

function Status({ progress }: { progress: Progress }) {
  switch (progress.phase) {
    case "connecting":
      return (
        <>
          <Mark state="pending" /> Connecting…
        </>
      );
    case "connected":
      return (
        <>
          <Mark state="running" /> Connected. <span class="quiet">Shift+Escape moves to Close.</span>
        </>
      );
    case "exited":
      return (
        <>
          <Mark state={progress.code === 0 ? "completed" : "failed"} /> Exited with code {progress.code}.
        </>
      );
    case "ended":
      return (
        <span class="refusal">
          <Mark state="failed" /> <Reason text={sentence(progress.reason)} />
          {progress.lacksShell && " The task seems to have no shell. Enter a program that it has."}
        </span>
      );
  }
}

function Reconnect({ last, reconnect }: { last: string; reconnect(line: string): void }) {
  const [typed, setTyped] = useState(last);
  return (
    <form onSubmit={onSubmit((field) => reconnect(field("command")))}>
      <input
        name="command"
        aria-label="Command"
        placeholder="Command (default: a shell)"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        value={typed}
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
      />
      <button type="submit" class="primary">
        {typed.trim() ? "Run" : "Reconnect"}
      </button>
    </form>
  );
}
