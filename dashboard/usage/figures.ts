// The two figures that are charted: how each is written, and where its axis ends.
import { formatBytes } from "../../schemas/primitives/bytes.ts";
import { number } from "../text/words.ts";
import type { Reading } from "./readings.ts";

export interface Figure {
  title: string;
  note: string;
  of(reading: Reading): number;
  limitOf?(reading: Reading): number;
  format(value: number): string;
  /** A round number that is at least `peak`, and whose half is round too. */
  topFor(peak: number): number;
}

export const CPU: Figure = {
  title: "CPU",
  note: "100% is one core",
  of: ({ cpuPercent }) => cpuPercent,
  format: (percent) => `${number(Number(percent.toFixed(1)))}%`,
  topFor(peak) {
    const power = 10 ** Math.floor(Math.log10(Math.max(10, peak)));
    return power * ([1, 1.2, 2, 3, 4, 6, 8].find((step) => step * power >= peak) ?? 10);
  },
};

export const MEMORY: Figure = {
  title: "Memory",
  note: "a limit is dashed once it is near",
  of: ({ memoryBytes }) => memoryBytes,
  limitOf: ({ memoryLimitBytes }) => memoryLimitBytes,
  format: formatBytes,
  topFor: (peak) => 2 ** Math.ceil(Math.log2(Math.max(2 ** 20, peak))),
};
