// npm run mutants: prints the table in docs/testing.md, and fails if a planted bug goes unnoticed.
import { MUTANTS } from "./mutants.ts";
import { hunt } from "./plant.ts";

const MAX_SEEDS = Number(process.argv[2] ?? 5_000);

console.log("| Planted bug | Caught by |\n|---|---|");
for (const mutant of MUTANTS) {
  const outcome = await hunt(mutant, MAX_SEEDS);
  console.log(`| ${mutant.bug} | ${outcome?.violation?.check ?? "NOTHING"} |`);
  if (!outcome) process.exitCode = 1;
}
