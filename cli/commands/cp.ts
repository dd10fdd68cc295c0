import { connectForSessions } from "../sessions/connect.ts";
import { UsageError } from "../system/failure.ts";
import { interruptibly } from "../system/interruption.ts";
import { sessionCommand, TARGET_HELP } from "./command.ts";

/** A local path with a colon in it is told apart by a slash before that, as in ./a:b. */
function inTask(argument: string) {
  const [, target, remotePath] = /^([a-zA-Z0-9][\w.-]*):(.*)$/s.exec(argument) ?? [];
  if (remotePath === "") throw new UsageError(`${argument} lacks a path after the colon`);
  return target && remotePath ? { target, remotePath } : undefined;
}

export const cpCommand = () =>
  sessionCommand("cp", "Copy a file or a folder to or from a task", [
    "muster cp db:/var/backups/dump.sql .",
    "muster cp ./site/. web.1:/usr/share/nginx/html",
  ])
    .argument("<source>", `a local path, or TARGET:PATH. A TARGET is ${TARGET_HELP}`)
    .argument("<destination>", "the other of the two")
    .option("-q, --quiet", "show no progress")
    .action(async (source, destination, flags, self) => {
      const [from, to] = [inTask(source), inTask(destination)];
      const remote = from ?? to;
      if (!remote || (from && to))
        throw new UsageError("exactly one of the two must be TARGET:PATH. Write a local name with a colon as ./a:b");
      const localPath = from ? destination : source;
      if (localPath === "" || localPath === "-")
        throw new UsageError('give a local path. For standard input or output, use "muster exec -i" with cat or tar');
      const [client, { copyFromTask, copyToTask }] = await Promise.all([
        connectForSessions(self),
        import("../sessions/copy.ts"),
      ]);
      const { quiet, idleTimeout } = flags;
      await interruptibly((signal) =>
        (from ? copyFromTask : copyToTask)(client, { ...remote, localPath, quiet, idleTimeout, signal }),
      );
    });
