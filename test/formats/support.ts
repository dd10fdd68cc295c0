import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect } from "vitest";
import { readWorkload, type Workload } from "../../cli/formats/read.ts";
import { FilesRefused } from "../../cli/formats/reader/report.ts";
import type { ReadOptions } from "../../cli/formats/reader/stack-draft.ts";

export const scratch = mkdtempSync(join(tmpdir(), "muster-formats-"));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

type Content = string | Uint8Array;

interface Setting extends Partial<ReadOptions> {
  /** Files beside the ones that are read. */
  beside?: Record<string, Content>;
}

let folders = 0;

/** Writes files into a new folder named `app`, and returns it. */
export function aFolder(files: Record<string, Content>): string {
  const folder = join(scratch, `${++folders}`, "app");
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** The files are named f1, f2 and so on, in the messages too. */
export async function read(contents: Content | Content[], { beside, ...options }: Setting = {}): Promise<Workload> {
  const files = Object.fromEntries([contents].flat().map((content, index) => [`f${index + 1}`, content]));
  const folder = aFolder({ ...files, ...beside });
  const short = (lines: string[]) => lines.map((line) => line.replaceAll(`${folder}/`, ""));
  try {
    const inputs = Object.keys(files).map((name) => ({ path: join(folder, name) }));
    const workload = await readWorkload(inputs, { environment: {}, ...options });
    return { ...workload, notes: short(workload.notes) };
  } catch (error) {
    throw error instanceof FilesRefused ? new FilesRefused(short(error.problems)) : error;
  }
}

/** As `convert` prints it. */
export const printed = ({ builds, ...stack }: Workload) => JSON.stringify(stack);

export const specOf = async (contents: Content | Content[], setting?: Setting) =>
  (await read(contents, setting)).services[0];

export async function problemsOf(contents: Content | Content[], setting?: Setting): Promise<string[]> {
  const outcome = await read(contents, setting).catch((error) => error);
  if (outcome instanceof Error && !(outcome instanceof FilesRefused)) throw outcome;
  return outcome.problems ?? [];
}

export const containing = (...parts: string[]) => parts.map((part) => expect.stringContaining(part));

export const base64 = (text: string) => Buffer.from(text).toString("base64");
