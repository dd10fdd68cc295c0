// From paths to bytes, and from bytes to text.
import { closeSync, openSync, readSync } from "node:fs";
import { isAbsolute, relative, resolve } from "node:path";
import { formatBytes } from "../../../schemas/primitives/bytes.ts";
import type { Field, Origin } from "./field.ts";
import { FILE_LIMITS } from "./limits.ts";
import { FieldError, type Place } from "./report.ts";

export interface Source extends Origin {
  text: string;
}

const CAUSES: Record<string, string> = {
  ENOENT: "there is no such file",
  ENOTDIR: "there is no such file",
  EISDIR: "it is a folder, so name the files in it",
  EACCES: "permission denied",
};

export const causeOf = (error: unknown) =>
  CAUSES[(error as NodeJS.ErrnoException).code ?? ""] ?? (error as Error).message;

/** A path as short as it can be told from the current folder. */
export function shownPath(path: string): string {
  const near = relative(".", path);
  return near.startsWith("..") || isAbsolute(near) ? path : near || ".";
}

/** Stops at the limit, so that a device or an endless pipe is refused as quickly as a large file. */
export function readBytes(path: string, asked: Place, limit: number = FILE_LIMITS.bytes): Buffer {
  const buffer = Buffer.allocUnsafe(limit + 1);
  let length = 0;
  try {
    const descriptor = openSync(path, "r");
    try {
      for (let count = 1; count > 0 && length <= limit; length += count) {
        count = readSync(descriptor, buffer, length, buffer.length - length, null);
      }
    } finally {
      closeSync(descriptor);
    }
  } catch (error) {
    throw new FieldError(asked, `can't read ${asked.line ? shownPath(path) : "it"}: ${causeOf(error)}`);
  }
  if (length > limit) throw tooLarge(asked, asked.line ? shownPath(path) : "it", limit);
  return Buffer.from(buffer.subarray(0, length));
}

const tooLarge = (place: Place, what: string, limit: number) =>
  new FieldError(place, `${what} is larger than the limit of ${formatBytes(limit)}`);

export async function readStream(stream: AsyncIterable<Buffer>, file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > FILE_LIMITS.bytes) throw tooLarge({ file }, "it", FILE_LIMITS.bytes);
  }
  return Buffer.concat(chunks);
}

function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return "utf-16le";
  return (first === 0xfe && second === 0xff) || (first === 0 && second) ? "utf-16be" : "utf-8";
}

const lineOf = (text: string, index: number) => text.slice(0, index).split("\n").length;

/** Text with no byte-order mark, and with `\n` between its lines. */
export function decode(bytes: Uint8Array, file: string): string {
  const encoding = encodingOf(bytes);
  const text = new TextDecoder(encoding)
    .decode(bytes)
    .replace(/\r\n?/g, "\n")
    // Files that were joined with `cat` have a mark at each seam.
    .replace(/^\uFEFF+/gm, "");
  try {
    new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const line = lineOf(text, text.indexOf("\uFFFD"));
    throw new FieldError({ file, line }, "isn't UTF-8 or UTF-16 text: save the file as UTF-8");
  }
  if (text.includes("\0")) {
    throw new FieldError(
      { file, line: lineOf(text, text.indexOf("\0")) },
      "holds a NUL byte: save the file as UTF-8 text",
    );
  }
  return text;
}

/** The text file that a field names. */
export function readSideFile(field: Field, name = field.text()): Source {
  const path = resolve(field.origin.folder, name);
  const file = shownPath(path);
  const text = decode(readBytes(path, field), file);
  field.origin.report.spend(field, text.length);
  return { ...field.origin, file, text };
}
