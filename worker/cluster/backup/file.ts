// The layout of an export: JSON lines, of which the first is the header and the last a checksum of the others.
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import * as z from "zod";
import { type ExportHeader, parseExportHeader } from "../../../schemas/api/backup.ts";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { RequestError } from "../../common/request-error.ts";
import type { SqlValue } from "../platform/platform.ts";

/** A row is at most 2 MB, and an escape is six characters. */
const MAX_LINE_LENGTH = 12_100_000;

/** These become part of a statement. */
const SqlName = z.string().regex(/^[a-z][a-z0-9_]{0,62}$/);
const Heading = z.object({ table: SqlName, columns: z.array(SqlName).min(1) });
export type Heading = z.infer<typeof Heading>;

/** A table's heading, or one of the rows that follow it. */
export type Entry = Heading | SqlValue[];

const CHECKSUM_LINE = /^\{"sha256":"([0-9a-f]{64})"\}$/;

export const damaged = (why: string) => new RequestError("invalid_request", `the export is damaged: ${why}`);

/** In ASCII alone, so that the file can be cut anywhere, and no change of encoding harms it. */
function lineOf(value: unknown): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `${JSON.stringify(value).replace(/[\u007f-\uffff]/g, escaped)}\n`;
}

function* linesFor(header: ExportHeader, entries: Iterable<Entry>): Iterable<string> {
  const digest = sha256.create();
  for (const values of [[header], entries]) {
    for (const value of values) {
      const line = lineOf(value);
      digest.update(utf8ToBytes(line));
      yield line;
    }
  }
  yield lineOf({ sha256: bytesToHex(digest.digest()) });
}

/** The file, a part at a time. */
export function* writeFile(header: ExportHeader, entries: Iterable<Entry>): Iterable<string> {
  let text = "";
  for (const line of linesFor(header, entries)) {
    for (text += line; text.length > LIMITS.exportPartLength; text = text.slice(LIMITS.exportPartLength)) {
      yield text.slice(0, LIMITS.exportPartLength);
    }
  }
  yield text;
}

/** Without blank lines, or the byte order mark and carriage returns that a copy may have gained. */
function* linesOf(parts: Iterable<string>): Generator<string> {
  let rest = "";
  for (const part of parts) {
    const lines = part.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    if (rest.length > MAX_LINE_LENGTH) throw damaged(`a line is longer than ${MAX_LINE_LENGTH} characters`);
    yield* lines.map((line) => line.trim()).filter(Boolean);
  }
  if (rest.trim()) yield rest.trim();
}

export function readHeader(parts: Iterable<string>): ExportHeader {
  const [line = ""] = linesOf(parts);
  const parsed = parseExportHeader(line);
  if ("problem" in parsed) throw new RequestError("invalid_request", parsed.problem);
  return parsed.header;
}

export function verifyChecksum(parts: Iterable<string>): void {
  const digest = sha256.create();
  let stated: string | undefined;
  for (const line of linesOf(parts)) {
    if (stated !== undefined) throw damaged("it goes on after its checksum");
    stated = CHECKSUM_LINE.exec(line)?.[1];
    if (stated === undefined) digest.update(utf8ToBytes(`${line}\n`));
  }
  if (stated === undefined) throw damaged("it doesn't end with a checksum, so it was probably cut short");
  if (stated !== bytesToHex(digest.digest())) throw damaged("its checksum doesn't match its content");
}

/** What lies between header and checksum. */
export function* readEntries(parts: Iterable<string>): Iterable<Entry> {
  const lines = linesOf(parts);
  lines.next();
  for (const line of lines) {
    if (CHECKSUM_LINE.test(line)) return;
    const json: unknown = JSON.parse(line);
    const entry = Array.isArray(json) ? json : Heading.safeParse(json).data;
    if (!entry) throw new Error("a line is neither a table's heading nor a row");
    yield entry;
  }
}
