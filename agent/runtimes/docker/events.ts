import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import type { Engine } from "../engine-api/engine.ts";
import type { Owner } from "../runtime.ts";
import { ownerFilter } from "./labels.ts";

const RETRY_MS = 250;
const CONNECT_MS = 20_000;

/**
 * Podman says `died` and `remove` for Docker's `die` and `destroy`. A `create` is left out: its start
 * follows at once, and a look at a container that is starting waits for it, which holds up every task.
 */
const CHANGES = new Set(["start", "pause", "unpause", "oom", "die", "died", "rename", "destroy", "remove"]);

const Event = z.object({ Action: z.string().optional(), Actor: z.object({ ID: z.string() }).optional() });

/**
 * Calls `onChange` with the id of each container that changes, until `signal` aborts. When the
 * stream opens or drops it gives no id: events may have been missed, and the engine come or gone.
 */
export async function followEvents(
  engine: Engine,
  owner: Owner,
  onChange: (id?: string) => void,
  signal: AbortSignal,
): Promise<void> {
  const query = { filters: JSON.stringify({ type: ["container"], label: ownerFilter(owner) }) };
  const call = { query, signal, silenceMs: CONNECT_MS, mayIdle: true };

  while (!signal.aborted) {
    const events = await engine.stream(Event, "/events", call).catch(() => undefined);
    if (events) {
      try {
        onChange();
        for await (const { Action = "", Actor } of events) if (CHANGES.has(Action)) onChange(Actor?.ID);
      } catch {
        // The next observation tells what is wrong with the engine.
      }
      engine.forgetHandshake();
      if (!signal.aborted) onChange();
    }
    await sleep(RETRY_MS, undefined, { signal }).catch(() => undefined);
  }
}
