import { useEffect, useRef, useState } from "preact/hooks";
import { split } from "shlex";
import { SessionError } from "../../client/index.ts";
import { useSession } from "../session/session.ts";
import { messageOf } from "../text/words.ts";
import { loadScreen } from "./load-screen.ts";
import type { Screen } from "./screen.ts";

/** Few images set a locale, and without one bash mangles all but ASCII. */
const SHELL = [
  "sh",
  "-c",
  '[ -n "$LANG" ] || export LANG=C.UTF-8; command -v bash >/dev/null 2>&1 && exec bash; exec sh',
];

export type Progress =
  | { phase: "connecting" | "connected" }
  | { phase: "exited"; code: number }
  | { phase: "ended"; reason: string; lacksShell: boolean };

/** Runs a shell in the task, on a screen in the element that is given `box`, until the component goes. */
export function useTerminal(taskId: string, leave: () => void) {
  const { client } = useSession();
  const box = useRef<HTMLDivElement>(null);
  const screen = useRef<Screen>(null);
  const [asked, setAsked] = useState({ line: "" });
  const [progress, setProgress] = useState<Progress>({ phase: "connecting" });

  useEffect(() => {
    const over = new AbortController();
    const { signal } = over;

    async function run(): Promise<Progress | undefined> {
      const command = asked.line ? split(asked.line) : SHELL;
      const Loaded = await loadScreen();
      if (signal.aborted || !box.current) return undefined;
      screen.current ??= new Loaded(box.current, leave);
      screen.current.prepare();
      const terminal = screen.current.size;
      const remote = await client.sessions.exec(taskId, { command, stdin: true, terminal }, { signal });
      try {
        setProgress({ phase: "connected" });
        return { phase: "exited", code: await screen.current.attach(remote) };
      } finally {
        void remote.close();
      }
    }

    const failed = (error: unknown): Progress => ({
      phase: "ended",
      reason: messageOf(error),
      lacksShell: !asked.line && error instanceof SessionError && error.exitCode !== undefined,
    });

    setProgress({ phase: "connecting" });
    void run()
      .catch(failed)
      .then((end) => end && !signal.aborted && setProgress(end));
    return () => over.abort();
  }, [client, taskId, asked]);

  useEffect(() => () => screen.current?.dispose(), []);

  /** An empty line stands for the shell. */
  const reconnect = (line: string) => setAsked({ line });
  return { box, progress, line: asked.line, reconnect };
}
