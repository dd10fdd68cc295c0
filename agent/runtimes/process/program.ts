import { accessSync, constants, existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import type { Template } from "../../../schemas/protocol/template.ts";
import { StartError } from "../access.ts";
import { findAccount } from "./account.ts";

const DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

export interface Program {
  command: string[];
  cwd: string;
  env: Record<string, string>;
  uid?: number | undefined;
  gid?: number | undefined;
}

/** What a template means on this host. Refuses what would otherwise show only as exit code 127. */
export async function resolveProgram(template: Template): Promise<Program> {
  const { command = [], workingDir: cwd = "/", user } = template;
  const account = user === undefined ? undefined : await findAccount(user);
  if (
    account &&
    process.getuid?.() !== 0 &&
    (account.uid !== process.getuid?.() || account.gid !== process.getgid?.())
  ) {
    throw new Error(`can't run as ${user}: the agent isn't root`);
  }

  // Nothing else is inherited: the agent's own environment may hold its join token.
  const env = {
    PATH: process.env.PATH ?? DEFAULT_PATH,
    HOME: account?.home ?? process.env.HOME ?? "/",
    ...template.env,
  };

  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Error(`the working directory ${cwd} doesn't exist`);
  }
  const [name = ""] = command;
  if (!findExecutable(name, cwd, env.PATH)) {
    const isMissing = !name.includes("/") || !existsSync(resolve(cwd, name));
    throw new StartError(
      `can't run ${name}: no such executable file${name.includes("/") ? "" : " in PATH"}`,
      isMissing,
    );
  }
  return { command, cwd, env, uid: account?.uid, gid: account?.gid };
}

export const findExecutable = (name: string, cwd: string, searchPath: string) =>
  (name.includes("/") ? ["."] : searchPath.split(":")).map((folder) => resolve(cwd, folder, name)).find(isExecutable);

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
