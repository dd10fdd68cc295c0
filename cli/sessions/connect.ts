import type { MusterClient, OpenSession } from "../../client/index.ts";
import { type ConnectionFlags, clientFor, resolveConnection } from "../connection/connection.ts";
import { paint } from "../terminal/line.ts";
import { note } from "../terminal/output.ts";

/** Loading ws would slow every other command. */
export async function connectForSessions(command: { optsWithGlobals(): ConnectionFlags }): Promise<MusterClient> {
  const { CliWebSocket } = await import("./web-socket.ts");
  return clientFor({ ...resolveConnection(command.optsWithGlobals()), WebSocket: CliWebSocket });
}

export const describeTask = ({ service, slot, node }: OpenSession["task"]) => `${service}.${slot} on ${node}`;

/** A service's name leaves it open which task is meant. */
export function sayWhichTask(target: string, { task }: OpenSession): void {
  if (target === task.service) note(paint("faint", `Using task ${describeTask(task)}.`));
}
