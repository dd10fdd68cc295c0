import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

/** Reads a secret from a pipe, or asks for it at a terminal without showing what is typed. */
export async function readSecret(prompt: string): Promise<string> {
  if (!process.stdin.isTTY) return (await text(process.stdin)).trim();

  // With no output to echo to, readline still edits the line and shows nothing.
  const reader = createInterface({ input: process.stdin, terminal: true });
  process.stderr.write(prompt);
  const answer = await new Promise<string>((resolve) => reader.once("line", resolve).once("close", () => resolve("")));
  reader.close();
  process.stderr.write("\n");
  return answer.trim();
}
