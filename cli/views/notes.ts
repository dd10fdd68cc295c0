import { type Line, paint } from "../terminal/line.ts";

export const noteLine = (text: string): Line => [paint("faint", "note: "), text];

/** What the control plane says of services, each sentence once. One from before there were notes sends none. */
export function serviceNotes(services: readonly { name: string; notes?: string[] }[]): Line[] {
  const namesByText = new Map<string, string[]>();
  for (const { name, notes = [] } of services) {
    for (const text of notes) namesByText.set(text, [...(namesByText.get(text) ?? []), name]);
  }
  return [...namesByText].map(([text, names]) => noteLine(`${names.join(", ")}: ${text}`));
}
