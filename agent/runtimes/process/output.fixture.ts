import { readFileSync } from "node:fs";
import { outputFiles } from "./output.ts";

/** What a task has written so far, to either stream. */
export const recordedText = (folder: string) =>
  outputFiles(folder)
    .map(({ path }) => readFileSync(path, "utf8"))
    .join("")
    .replaceAll(/^\S+ \w+ (?:P (.*)\n|F )/gm, "$1");
