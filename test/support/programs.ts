import { existsSync } from "node:fs";
import { delimiter, resolve } from "node:path";

/** Each is a name to find on the PATH, or an absolute path. */
export const notInstalled = (programs: string[]) =>
  programs.filter(
    (program) => !(process.env.PATH ?? "").split(delimiter).some((folder) => existsSync(resolve(folder, program))),
  );
