import { readFileSync } from "node:fs";
import { expected, pair, type Reader } from "../flags/readers.ts";
import { messageOf } from "../system/failure.ts";

type Variable = [name: string, value: string];

/** `NAME=VALUE`, or a bare `NAME`, which passes on this shell's value if it has one. */
export const readVariable: Reader<Variable[]> = (text) => {
  const [name, value = process.env[name]] = pair(text);
  return typeof value === "string" ? [[name, value]] : [];
};

/** Docker's format: a variable a line, taken literally, quotes and all, with `#` before comments. */
export const readVariableFile: Reader<Variable[]> = (path) =>
  readText(path)
    .split(/\r\n?|\n/)
    .map((line) => line.trimStart())
    .flatMap((line, index) => {
      if (line === "" || line.startsWith("#")) return [];
      // The line may hold a secret, so the error gives only its number.
      return /^[^=\s]+(?:=|$)/.test(line) ? readVariable(line) : expected(`NAME=VALUE on line ${index + 1}`);
    });

function readText(path: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    return expected(`a readable file of UTF-8 text (${messageOf(error)})`);
  }
}
