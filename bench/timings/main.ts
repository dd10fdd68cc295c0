// npm run bench: how long the everyday things take, on real engines.
import { cpus, loadavg, release, totalmem } from "node:os";
import type { Host } from "../../test/testbed/support/host.ts";
import { onTestbed } from "../on-testbed.ts";
import { median } from "../statistics.ts";
import type { ContenderFactory } from "./contender.ts";
import { muster } from "./muster.ts";
import { MEASURES, playRound, type Round } from "./round.ts";

const ROUNDS = 5;
const CONTENDERS: Record<string, ContenderFactory> = { Muster: muster };

console.log(`${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Linux ${release()}`);
console.log(`Node ${process.versions.node}; load average ${loadavg()[0]?.toFixed(1)} before starting`);

for (const [name, setUp] of Object.entries(CONTENDERS)) {
  await onTestbed("bench", 3, async (testbed) => {
    const [joiner, ...members] = testbed.hosts as [Host, ...Host[]];
    const engine = await joiner.docker("version", "--format={{.Server.Version}}");
    console.log(`\n${name} on Docker ${engine}: default settings, image pulled, timed from the start of each command`);

    const contender = await setUp(testbed);
    try {
      await contender.form(members);
      const rounds: Round[] = [];
      while (rounds.length < ROUNDS) rounds.push(await playRound(contender, `web${rounds.length}`, members, joiner));
      printTable(rounds);
    } finally {
      await contender.dispose();
    }
  });
}

function printTable(rounds: Round[]): void {
  const printRow = (title: string, cells: string[]) =>
    console.log(title.padEnd(32) + cells.map((cell) => cell.padStart(8)).join(""));
  printRow(`Seconds, over ${rounds.length} rounds`, ["median", "least", "most"]);
  for (const [measure, title] of Object.entries(MEASURES)) {
    const seconds = rounds.map((round) => round[measure as keyof Round]);
    const cells = [median(seconds), Math.min(...seconds), Math.max(...seconds)].map((value) => value.toFixed(2));
    printRow(title, cells);
  }
}
