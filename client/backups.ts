import type { Export, ExportPart, Import, ImportCommit, Imported } from "../schemas/api/backup.ts";
import { LIMITS } from "../schemas/primitives/limits.ts";
import { ApiError, ConnectionError } from "./errors.ts";
import type { RequestOptions } from "./http.ts";

/** Calls a route of one cluster. */
type Send = <T>(method: string, route: string, options?: RequestOptions) => Promise<T>;

/** A text in pieces of any length. */
export type Pieces = Iterable<string> | AsyncIterable<string>;

/** The time that the control plane may take over a whole cluster. */
const holdMs = 90_000;
const TRIES = 4;
const RETRY_MS = 500;

/** A part can be sent or fetched twice, so one lost request needn't cost the whole transfer. */
async function persist<T>(request: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await request();
    } catch (error) {
      const passes = error instanceof ConnectionError || (error instanceof ApiError && error.code === "unavailable");
      if (!passes || tries === TRIES) throw error;
      await new Promise((resolve) => setTimeout(resolve, tries * RETRY_MS));
    }
  }
}

/** One that isn't discarded expires anyway. */
const discard = (send: Send, route: string) => send("DELETE", route).catch(() => {});

export async function* download(send: Send): AsyncGenerator<string> {
  const { id, parts } = await send<Export>("POST", "/exports", { holdMs });
  const route = `/exports/${encodeURIComponent(id)}`;
  try {
    for (let part = 0; part < parts; part++) {
      yield (await persist(() => send<ExportPart>("GET", `${route}/parts/${part}`))).text;
    }
  } finally {
    await discard(send, route);
  }
}

async function* partsOf(pieces: Pieces): AsyncGenerator<string> {
  let [text, length] = ["", 0];
  for await (const piece of pieces) {
    length += piece.length;
    if (length > LIMITS.exportBytes) throw new Error(`an export may be at most ${LIMITS.exportBytes} bytes`);
    for (text += piece; text.length > LIMITS.exportPartLength; text = text.slice(LIMITS.exportPartLength)) {
      yield text.slice(0, LIMITS.exportPartLength);
    }
  }
  if (text !== "") yield text;
}

export async function upload(send: Send, pieces: Pieces, body: ImportCommit): Promise<Imported> {
  const { id } = await send<Import>("POST", "/imports");
  const route = `/imports/${encodeURIComponent(id)}`;
  try {
    let part = 0;
    for await (const text of partsOf(pieces)) {
      await persist(() => send("PUT", `${route}/parts/${part}`, { body: { text } }));
      part += 1;
    }
    return await send("POST", `${route}/commit`, { body, holdMs });
  } finally {
    await discard(send, route);
  }
}
