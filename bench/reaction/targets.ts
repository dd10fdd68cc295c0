import { digits, type Figure, FOOTPRINT, type Results, TIMES } from "./results.ts";

export interface Verdict {
  measure: string;
  target: string;
  measured: string;
  isMet: boolean;
}

/** Muster's medians against the peers' at their defaults. A target is left out unless all its figures were taken. */
export function verdicts(results: Results): Verdict[] {
  const medianOf = (figure: Figure, id = "muster") => results.of(figure, id)?.median ?? Number.NaN;
  const ofFasterPeer = (figure: Figure) =>
    medianOf(figure) / Math.min(medianOf(figure, "swarm"), medianOf(figure, "nomad"));
  const of = (id: string, figure: Figure) => medianOf(figure) / medianOf(figure, id);
  const tasksGone = Math.max(medianOf("leaveRemoved"), medianOf("leaveShown"));

  const targets: [measure: string, value: number, most: number, unit: string, of?: string][] = [
    [TIMES.deploy, ofFasterPeer("deploy"), 1, "×", "the faster peer"],
    [TIMES.deploy, of("direct", "deploy"), 1.3, "×", "direct engine calls"],
    [TIMES.join, of("nomad", "join"), 1, "×", "Nomad"],
    [TIMES.crash, ofFasterPeer("crash"), 0.2, "×", "the faster peer"],
    [
      "Leave → removed, and shown as gone",
      tasksGone / medianOf("leaveShown", "swarm"),
      0.1,
      "×",
      "Swarm's time to down",
    ],
    [TIMES.cutShown, ofFasterPeer("cutShown"), 0.7, "×", "the faster peer"],
    [TIMES.cutReplaced, ofFasterPeer("cutReplaced"), 0.7, "×", "the faster peer"],
    [TIMES.lateEngine, of("nomad", "lateEngine"), 0.1, "×", "Nomad"],
    ["Containers restarted by a healed partition", results.of("restarted", "muster")?.total ?? Number.NaN, 0, ""],
    [FOOTPRINT.residentMb, medianOf("residentMb"), 80, ""],
    [FOOTPRINT.idlePercent, medianOf("idlePercent"), 0.5, ""],
    [FOOTPRINT.fileKb, medianOf("fileKb"), 1_000, ""],
  ];
  return targets
    .filter(([, value]) => !Number.isNaN(value))
    .map(([measure, value, most, unit, other = ""]) => ({
      measure,
      target: `${most}${unit} ${other}`.trim(),
      measured: `${value === 0 ? 0 : digits(value)}${unit}`,
      isMet: value <= most,
    }));
}
