import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

export const notInstalled = (programs: string[]) =>
  programs.filter(
    (program) => !(process.env.PATH ?? "").split(delimiter).some((folder) => existsSync(join(folder, program))),
  );
