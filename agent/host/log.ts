import { printable } from "../../schemas/primitives/text.ts";
import type { Log } from "../platform/platform.ts";

/** Sentences for a person at a terminal, and JSON lines for anything else. */
export function streamLog(stream: NodeJS.WriteStream): Log {
  // A log that can't be written, on a full disk say, must not end the agent.
  stream.on("error", () => {});
  return (level, message, fields) => {
    const time = new Date().toISOString();
    const line = stream.isTTY
      ? `${time} ${level.padEnd(5)} ${message}`
      : JSON.stringify({ time, level, message, ...fields });
    stream.write(`${printable(line)}\n`);
  };
}
