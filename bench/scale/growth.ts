// How the cost of each operation grows with the cluster.
import { type Fleet, note, TASKS_PER_NODE } from "./fleet.ts";
import { death, READS, read, report, type Work, wake } from "./operations.ts";
import { count, printTable, verdict } from "./tables.ts";

export const NAMES = {
  place: "Place and store ten replicas a node",
  report: "One report",
  reportCpu: "One report, with all of workerd's CPU",
  death: "One death",
  alarm: "Idle alarm after hibernation",
};

/** Work that doesn't depend on the cluster's size may still take this much longer, for cache misses and noise. */
const FLAT_GROWTH = 2;

const FLAT = ["Read: status", "Read: one service", "Read: a page of 100 tasks", NAMES.report, NAMES.death];

export class Growth {
  readonly #work = new Map<string, Map<Fleet, Work>>();

  /** @param fleets Smallest first. Growth is judged between the last two. */
  constructor(private readonly fleets: Fleet[]) {}

  set(name: string, fleet: Fleet, work: Work): void {
    note(`${fleet.size} nodes: ${name}: ${count(work.ms, 1)} ms`);
    this.#work.set(name, (this.#work.get(name) ?? new Map()).set(fleet, work));
  }

  /** What keeps a processor busy is done in turn, and what mostly waits is done side by side. */
  async measure(): Promise<void> {
    for (const fleet of this.fleets) {
      await fleet.settled();
      for (const [name, how] of Object.entries(READS)) this.set(`Read: ${name}`, fleet, await read(fleet, how));
    }
    note("hibernation, then deaths");
    const wakeAndDie = async (fleet: Fleet) => {
      this.set(NAMES.alarm, fleet, await wake(fleet));
      this.set(NAMES.death, fleet, await death(fleet));
    };
    await Promise.all(this.fleets.map(wakeAndDie));
    // Last, since a restarted task is watched for ten minutes, and the object stays awake for that.
    for (const fleet of this.fleets) {
      const work = await report(fleet);
      this.set(NAMES.report, fleet, work);
      this.set(NAMES.reportCpu, fleet, { ...work, ms: work.cpuMs });
    }
  }

  print(): void {
    const cell = ({ ms, rowsRead, rowsWritten }: Work) =>
      `${count(ms, ms < 10 ? 1 : 0)} ms${rowsRead + rowsWritten >= 1 ? `; ${count(rowsRead)} / ${count(rowsWritten)}` : ""}`;
    printTable(
      "Time in the object; rows read / written",
      ["Operation", ...this.fleets.map(({ size }) => `${count(size)} nodes`), "Growth"],
      Array.from(this.#work, ([name, works]) => [
        name,
        ...this.fleets.map((fleet) => works.get(fleet)).map((work) => (work ? cell(work) : "")),
        Number.isNaN(this.#growth(name)) ? "" : `${count(this.#growth(name), 1)}×`,
      ]),
    );
  }

  /** Rows for the table of targets. */
  targets(): string[][] {
    const [small, large] = this.fleets.slice(-2);
    const alarm = large && this.#work.get(NAMES.alarm)?.get(large);
    if (!small || !large || !alarm) return [];
    const span = `from ${count(small.size)} to ${count(large.size)} nodes`;
    const allowed = (large.size * Math.log(large.size)) / (small.size * Math.log(small.size));
    const [worst = ""] = [...this.#work.keys()].sort((a, b) => this.#growth(b) - this.#growth(a));
    const tasks = large.size * TASKS_PER_NODE;
    return [
      ...FLAT.map((name) => [
        name,
        `at most ${FLAT_GROWTH}× ${span}`,
        `${count(this.#growth(name), 1)}×`,
        verdict(this.#growth(name) <= FLAT_GROWTH),
      ]),
      [
        "No operation grows worse than n log n",
        `at most ${count(allowed, 1)}× ${span}`,
        `${count(this.#growth(worst), 1)}× at worst (${worst})`,
        verdict(this.#growth(worst) <= allowed),
      ],
      [
        NAMES.alarm,
        "doesn't read every task",
        `${count(alarm.rowsRead)} rows read, with ${count(tasks)} tasks stored`,
        verdict(alarm.rowsRead < tasks),
      ],
    ];
  }

  #growth(name: string): number {
    const amount = (fleet: Fleet) => this.#work.get(name)?.get(fleet)?.ms ?? Number.NaN;
    const [small = Number.NaN, large = Number.NaN] = this.fleets.slice(-2).map(amount);
    return large / small;
  }
}
