// npm run mutants -- [MAX_SEEDS] [PATTERN]: prints the table in docs/testing.md, and fails if a bug goes unnoticed.
import { MUTANTS } from "./mutants.ts";
import { hunt } from "./plant.ts";

const MAX_SEEDS = Number(process.argv[2] ?? 5_000);
const PATTERN = new RegExp(process.argv[3] ?? "");

console.log("| Planted bug | Caught by |\n|---|---|");
for (const mutant of MUTANTS.filter(({ bug }) => PATTERN.test(bug))) {
  const outcome = await hunt(mutant, MAX_SEEDS);
  console.log(`| ${mutant.bug} | ${outcome?.violation?.check ?? "NOTHING"} |`);
  if (outcome) console.error(`seed ${outcome.seed}: ${outcome.violation?.message.slice(0, 200)}`);
  if (!outcome) process.exitCode = 1;
}
