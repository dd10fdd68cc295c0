import type { ImportCommit, Imported } from "../schemas/api/backup.ts";
import { LIMITS } from "../schemas/primitives/limits.ts";
import { persist } from "./persist.ts";
import type { Send } from "./routes.ts";

/** A text in pieces of any length. */
export type Pieces = Iterable<string> | AsyncIterable<string>;

/** The time that the control plane may take over a whole cluster. */
const holdMs = 90_000;

/** One that isn't discarded expires anyway. */
const discard = (send: Send, kind: "export" | "import", id: string) =>
  send(`DELETE /v1/clusters/{cluster}/${kind}s/{id}`, { params: { id } }).catch(() => {});

export async function* download(send: Send): AsyncGenerator<string> {
  const { id, parts } = await send("POST /v1/clusters/{cluster}/exports", { holdMs });
  try {
    for (let part = 0; part < parts; part++) {
      const params = { id, part };
      yield (await persist(() => send("GET /v1/clusters/{cluster}/exports/{id}/parts/{part}", { params }))).text;
    }
  } finally {
    await discard(send, "export", id);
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
  const { id } = await send("POST /v1/clusters/{cluster}/imports");
  try {
    let part = 0;
    for await (const text of partsOf(pieces)) {
      const params = { id, part };
      await persist(() => send("PUT /v1/clusters/{cluster}/imports/{id}/parts/{part}", { params, body: { text } }));
      part += 1;
    }
    return await send("POST /v1/clusters/{cluster}/imports/{id}/commit", { params: { id }, body, holdMs });
  } finally {
    await discard(send, "import", id);
  }
}
