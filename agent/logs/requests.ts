import { setMaxListeners } from "node:events";
import type { LogRequest } from "../../schemas/protocol/logs.ts";
import type { Address } from "../control-plane/client.ts";
import type { Platform } from "../platform/platform.ts";
import { Outbox } from "./outbox.ts";
import { Reading } from "./reading.ts";
import type { Holdings } from "./sources.ts";

/** Sends the lines that a reader has asked for, until the control plane wants no more. */
export function sendLogs(
  env: Platform,
  holdings: Holdings,
  address: () => Address,
  request: LogRequest,
  unlisted: AbortSignal,
): void {
  const serving = new AbortController();
  const { signal } = serving;
  unlisted.addEventListener("abort", () => serving.abort());
  // Each task that is followed listens to it.
  setMaxListeners(0, signal);
  const outbox = new Outbox(env, { id: request.id, address }, signal);
  void outbox.run().then(() => serving.abort());
  void new Reading(request, holdings, outbox, signal).run(env.clock);
}
