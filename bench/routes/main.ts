// What each route takes of the Worker's CPU, of which the free plan allows 10 ms a request. See docs/benchmarks.md.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command } from "@commander-js/extra-typings";
import { count, printTable } from "../scale/tables.ts";
import { cpuMsOf, stopWorkerd } from "../scale/workerd.ts";
import { median } from "../statistics.ts";
import { CASES, type Case, type Input } from "./cases.ts";
import { Clusters } from "./clusters.ts";
import { startObjects, startWorker, type Workerd } from "./processes.ts";
import { type Call, send } from "./requests.ts";

const ALLOWED_MS = 10;
const REPEATS = 5;

interface Subject {
  title: string;
  route: string;
  prepare: Case;
}

/** The API's routes, and those that serve what was built. */
function subjects(): Subject[] {
  const built = (name: string) => JSON.parse(readFileSync(`dist/${name}.json`, "utf8"));
  const assets = built("dashboard").assets.map(({ name }: { name: string }) => `assets/${name}`);
  const files = ["", "healthz", "clock", "openapi.json", ...Object.keys(built("downloads")), ...assets];
  return [
    ...files.map((file) => ({ title: `GET /${file}`, route: `GET /${file}`, prepare: () => ({}) })),
    ...Object.entries(CASES).flatMap(([route, cases]) => {
      const short = route.replace("/v1/clusters/{cluster}/", "…/");
      if (typeof cases === "function") return { title: short, route, prepare: cases };
      return Object.entries(cases).map(([name, prepare]) => ({ title: `${short}, ${name}`, route, prepare }));
    }),
  ];
}

function callOf(route: string, { query, token, body, protocols, refusal, ...given }: Input): Call {
  const [method = "", template = ""] = route.split(" ");
  const parameters: Record<string, unknown> = { cluster: "large", name: "web", node: "node-0", ...given };
  const path = template.replace(/\{(\w+)\}/g, (_, name) => `${parameters[name]}`);
  return { method, path: query ? `${path}?${query}` : path, token, body, protocols, refusal };
}

/** In a new process, so that the first request finds nothing compiled and no key derived. */
async function measure(bundle: string | undefined, objects: Workerd, { route, prepare }: Omit<Subject, "title">) {
  const worker = await startWorker(bundle, objects);
  try {
    const startMs = cpuMsOf(worker.child);
    const samples: number[] = [];
    let bytes = 0;
    while (samples.length <= REPEATS) {
      const clusters = new Clusters(objects);
      const call = callOf(route, await prepare(clusters));
      const before = cpuMsOf(worker.child);
      ({ bytes } = await send(worker, call));
      samples.push(cpuMsOf(worker.child) - before);
      await clusters.removeCreated();
    }
    const [firstMs = 0, ...later] = samples;
    return { startMs, firstMs, laterMs: median(later), bytes };
  } finally {
    await stopWorkerd(worker.child);
  }
}

export async function run(flags: string[]): Promise<void> {
  const options = new Command("routes")
    .option("--nodes <count>", "in the largest cluster", Number, 2_000)
    .option("--tasks <count>", "in its largest service", Number, 20_000)
    .option("--only <pattern>", "the routes whose titles match", (text) => new RegExp(text), /./)
    .option("--worker <file>", "a built Worker", "dist/worker.js")
    .parse(flags, { from: "user" })
    .opts();
  const folder = mkdtempSync(join(tmpdir(), "muster-bench-"));
  const objects = await startObjects(options.worker, folder);
  try {
    await new Clusters(objects).fill(options.nodes, options.tasks);
    const empty = await measure(undefined, objects, { route: "GET /", prepare: () => ({}) });
    const results = [];
    for (const subject of subjects().filter(({ title }) => options.only.test(title))) {
      results.push({ ...subject, ...(await measure(options.worker, objects, subject)) });
    }
    results.sort((a, b) => b.laterMs - a.laterMs);

    const ms = (value: number) => (value > ALLOWED_MS ? `**${count(value, 1)}**` : count(value, 1));
    printTable(
      "Worker CPU",
      ["Route", "kB in and out", "ms", "ms as a new Worker's first"],
      [...results, { ...empty, title: "A Worker that does nothing" }].map((one) => [
        one.title,
        count(one.bytes / 1_000),
        ms(one.laterMs),
        ms(one.firstMs),
      ]),
    );
    const startMs = median(results.map((result) => result.startMs)) - empty.startMs;
    console.log(`\nStart-up takes ${count(startMs)} ms more than for a Worker that does nothing.`);
  } finally {
    await stopWorkerd(objects.child);
    rmSync(folder, { recursive: true, force: true });
  }
}
