import type { Line } from "../terminal/line.ts";
import { paint } from "../terminal/line.ts";

/** What the control plane says of services' mounts. One from before there were notes sends none. */
export const serviceNotes = (services: readonly { name: string; notes?: string[] }[]): Line[] =>
  services.flatMap(({ name, notes = [] }) => notes.map((text): Line => [paint("faint", "note: "), `${name}: ${text}`]));
