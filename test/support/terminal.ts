import { execFileSync } from "node:child_process";
import { quote } from "shlex";
import type { Run } from "./muster.ts";

/**
 * Runs a shell line in a real pseudo-terminal of 100 by 30, by util-linux's `script`. Afterwards it prints the exit
 * status, and whether the terminal's modes are as they were.
 */
export async function inTerminal(shell: (script: string, stdin: null) => Run, line: string) {
  const inner = `stty cols 100 rows 30; before=$(stty -g); echo "on $(tty)."; ${line}
    echo "status $?, $([ "$(stty -g)" = "$before" ] && echo restored || echo changed)"`;
  const run = shell(`SHELL=/bin/sh exec script --quiet --return --command ${quote(inner)} /dev/null`, null);
  const [, path = ""] = await run.printed(/on (\/dev\/\S+)\./);
  return {
    run,
    type: (keys: string) => void run.child.stdin.write(keys),
    resize: (columns: number, rows: number) =>
      execFileSync("stty", ["-F", path, "cols", `${columns}`, "rows", `${rows}`]),
    ending: async () => (await run.printed(/status \d+, (?:restored|changed)/))[0],
  };
}
