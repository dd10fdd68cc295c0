// Failed GETs under steady load, through an update, a drain and a host's death. docs/benchmarks.md gives the method.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { type Gets, getsDuring } from "../../test/testbed/support/gets.ts";
import { MESH_PROGRAMS } from "../../test/testbed/support/mesh.ts";
import { PEBBLE_PROGRAMS } from "../../test/testbed/support/pebble.ts";
import { lacking } from "../../test/testbed/support/testbed.ts";
import { onTestbed } from "../on-testbed.ts";
import { count, printTable, sum } from "../scale/tables.ts";
import { type Contender, type Hosts, muster, swarm } from "./contenders.ts";

const PER_SECOND = 100;
const MARGIN_MS = 3_000;

/** Longer than either takes to mark a host down. */
const DEATH_MS = 25_000;

const EVENTS = ["A rolling update", "A drain", "A host's death"];

/** A figure for each event, or why there are none. */
function round(start: Contender): Promise<Gets[] | string> {
  return onTestbed("ingress-bench", 3, async (testbed) => {
    const hosts = testbed.hosts as Hosts;
    const site = await start(testbed, hosts);
    if (typeof site === "string") return site;
    const load = { ...site.target, from: testbed.hub, to: hosts.slice(0, 2), perSecond: PER_SECOND };
    const during = (event: () => Promise<unknown>) =>
      getsDuring(load, () =>
        sleep(MARGIN_MS)
          .then(event)
          .then(() => sleep(MARGIN_MS)),
      );
    try {
      const results = [await during(site.update), await during(site.drain)];
      await site.refill();
      // Unplugged first, or its kernel would close its connections for it.
      return [
        ...results,
        await during(() =>
          hosts[2]
            .cut()
            .then(hosts[2].powerOff)
            .then(() => sleep(DEATH_MS)),
        ),
      ];
    } finally {
      await site.dispose();
    }
  });
}

function cell(results: Gets[]): string {
  const [failed, sent] = [sum(results, ({ failures }) => failures.length), sum(results, (one) => one.sent)];
  return `${count(failed)} of ${count(sent)}; slowest ${count(Math.max(...results.map((one) => one.slowestMs)))} ms`;
}

export async function run(args: string[]): Promise<void> {
  const { values } = parseArgs({ args, options: { runs: { type: "string", default: "3" } } });
  if (!/^[1-9]\d?$/.test(values.runs)) throw new Error("--runs must be a number from 1 to 99");
  const missing = lacking("traefik", ...PEBBLE_PROGRAMS, ...MESH_PROGRAMS);
  if (missing) throw new Error(`this needs ${missing}`);

  const rows: string[][] = [];
  const remarks: string[] = [];
  for (const [title, start] of Object.entries({ "Muster's ingress": muster, "Swarm's routing mesh": swarm })) {
    const rounds: Gets[][] = [];
    while (rounds.length < Number(values.runs)) {
      const result = await round(start);
      if (typeof result === "string") {
        remarks.push(`${title} can't run here: ${result}`);
        break;
      }
      for (const failure of result.flatMap(({ failures }) => failures.slice(0, 3)))
        console.error(`${title}: ${failure}`);
      rounds.push(result);
    }
    if (rounds.length > 0)
      rows.push([title, ...EVENTS.map((_, index) => cell(rounds.flatMap((one) => one[index] ?? [])))]);
  }
  printTable("Failed GETs", ["", ...EVENTS], rows);
  for (const remark of remarks) console.log(`\n${remark}`);
}
