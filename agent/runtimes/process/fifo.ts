import { execFileSync } from "node:child_process";
import { closeSync, constants, openSync } from "node:fs";

export function makeFifos(...paths: string[]): void {
  const PATH = `${process.env.PATH ?? ""}:/usr/bin:/bin`;
  execFileSync("mkfifo", ["-m", "600", ...paths], { env: { PATH }, stdio: "pipe" });
}

/** Opens a named pipe without waiting, which fails unless something has it open for reading. */
export const openToWrite = (path: string) => openSync(path, constants.O_WRONLY | constants.O_NONBLOCK);

export function hasReader(path: string): boolean {
  try {
    closeSync(openToWrite(path));
    return true;
  } catch (error) {
    // Any other failure, such as a lack of descriptors, is no sign that the reader has gone.
    return !["ENXIO", "ENOENT"].includes((error as NodeJS.ErrnoException).code ?? "");
  }
}
