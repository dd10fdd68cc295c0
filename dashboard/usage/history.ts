// The last minutes of samples, which only this tab has, and which of their lines are drawn.
import { byName } from "../parts/order.ts";
import type { Readings } from "./readings.ts";

export const HISTORY_MS = 300_000;
export const MAX_LINES = 6;
const MAX_SAMPLES = 160;

export interface Sample {
  at: number;
  readings: Readings;
  /** Nothing was measured for a while before it, so no line leads to it. */
  followsGap: boolean;
}

export interface History {
  samples: Sample[];
  /** Keys of readings. A line's place here is its colour, which it keeps for as long as it is drawn. */
  drawn: (string | undefined)[];
}

export const NO_HISTORY: History = { samples: [], drawn: [] };

/** The heaviest users of CPU and of memory in turn, over all samples, so that lines don't come and go. */
function heaviest(samples: Sample[], latest: Readings): string[] {
  const rankedBy = (figure: "cpuPercent" | "memoryBytes") =>
    Array.from(latest.keys(), (key) => ({
      key,
      sum: samples.reduce((sum, { readings }) => sum + (readings.get(key)?.[figure] ?? 0), 0),
    })).sort((a, b) => b.sum - a.sum);
  const byMemory = rankedBy("memoryBytes");
  const inTurn = rankedBy("cpuPercent").flatMap(({ key }, rank) => [key, byMemory[rank]?.key ?? key]);
  return [...new Set(inTurn)].slice(0, MAX_LINES);
}

export function withSample(history: History, sample: Sample): History {
  const samples = [...history.samples.filter(({ at }) => at >= sample.at - HISTORY_MS), sample].slice(-MAX_SAMPLES);
  const nameOf = (key: string) => sample.readings.get(key)?.name ?? "";
  const chosen = heaviest(samples, sample.readings);
  const newcomers = chosen.filter((key) => !history.drawn.includes(key)).sort((a, b) => byName(nameOf(a), nameOf(b)));
  const drawn = Array.from({ length: MAX_LINES }, (_, place) => {
    const key = history.drawn[place];
    return key !== undefined && chosen.includes(key) ? key : newcomers.shift();
  });
  return { samples, drawn };
}
