// Public files from the folder that MUSTER_CORPUS names, each in a scratch folder with stand-ins for what it lacks.
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, extname, join, resolve } from "node:path";
import { readWorkload, type Workload } from "../../cli/formats/read.ts";
import { FilesRefused } from "../../cli/formats/reader/report.ts";

export const CORPUS =
  process.env.MUSTER_CORPUS && existsSync(process.env.MUSTER_CORPUS) ? process.env.MUSTER_CORPUS : undefined;
export const FORMATS = ["compose", "nomad", "kubernetes"] as const;

export interface Outcome {
  name: string;
  path: string;
  /** With the files that stand in. */
  paths: string[];
  /** It runs only container images, one to a pod. */
  inScope: boolean;
  standIns: number;
  variables: Record<string, string>;
  workload?: Workload;
  problems: string[];
}

const OUT_OF_SCOPE = /several (?:containers|tasks)|init containers/;

function write(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/** Supplies what a message says is absent. */
function standIn(problem: string, folder: string, paths: string[], variables: Record<string, string>): boolean {
  const variable = /(\w+) needs a value|give --var (\w+)=|variable (\w+) isn't set/
    .exec(problem)
    ?.slice(1)
    .find(Boolean);
  const file = /can't read (\S+): there is no such file|: (\S+) is a path on this machine.*no such file/
    .exec(problem)
    ?.slice(1)
    .find(Boolean);
  const object = /the (ConfigMap|Secret) (\S+) isn't in these files, so/.exec(problem);
  if (variable) variables[variable] = "1";
  else if (file && resolve(folder, file).startsWith(`${folder}/`)) {
    const isFolder = !problem.includes("can't read") && extname(file) === "";
    write(resolve(folder, file, isFolder ? "stand-in" : ""), "STAND_IN=1\n");
  } else if (object) {
    const path = join(folder, `${object[2]}.stand-in.json`);
    write(
      path,
      JSON.stringify({ apiVersion: "v1", kind: object[1], metadata: { name: object[2] }, data: { key: "eA==" } }),
    );
    if (!paths.includes(path)) paths.push(path);
  } else return false;
  return true;
}

async function convert(original: string, scratch: string): Promise<Outcome> {
  const name = basename(original);
  const folder = join(scratch, name, "stack");
  const path = join(folder, name);
  mkdirSync(folder, { recursive: true });
  copyFileSync(original, path);
  const paths = [path];
  const variables: Record<string, string> = {};

  for (let round = 0, standIns = 0; ; round++) {
    const result = await readWorkload(
      paths.map((path) => ({ path })),
      { variables, environment: {} },
    ).catch((error) => {
      if (error instanceof FilesRefused) return error;
      throw error;
    });
    const [workload, problems] = result instanceof FilesRefused ? [undefined, result.problems] : [result, []];
    const supplied = round < 5 ? problems.filter((problem) => standIn(problem, folder, paths, variables)).length : 0;
    standIns += supplied;
    if (supplied > 0) continue;
    const isProcess = /driver\s*=\s*"(?:raw_exec|exec|java|qemu)"/.test(readFileSync(path, "utf8"));
    const inScope = !isProcess && !problems.some((problem) => OUT_OF_SCOPE.test(problem));
    return { name, path, paths, inScope, standIns, variables, workload, problems };
  }
}

export async function convertCorpus(format: (typeof FORMATS)[number], scratch: string): Promise<Outcome[]> {
  const folder = join(CORPUS ?? "", format);
  const outcomes: Outcome[] = [];
  for (const name of readdirSync(folder).sort()) outcomes.push(await convert(join(folder, name), scratch));
  return outcomes;
}
