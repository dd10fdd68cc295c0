// The way in: from files of any format to one stack.
import { dirname, resolve } from "node:path";
import type { StackSpec } from "../../schemas/api/stack.ts";
import { readCompose } from "./compose/read.ts";
import { type Format, formatOf, isHcl } from "./detect.ts";
import { readKubernetes } from "./kubernetes/read.ts";
import { readNative } from "./native.ts";
import { readNomad } from "./nomad/read.ts";
import type { Build } from "./reader/build.ts";
import type { Field } from "./reader/field.ts";
import { FieldError, FilesRefused, Report } from "./reader/report.ts";
import { decode, readBytes, readStream, type Source } from "./reader/source.ts";
import type { ReadOptions, StackDraft } from "./reader/stack-draft.ts";
import { readYaml } from "./reader/yaml.ts";

export interface Workload extends StackSpec {
  name: string;
  notes: string[];
  /** For this machine alone: they may hold secrets. */
  builds: Build[];
}

export interface Input {
  /** `-` is standard input. */
  path: string;
  /** Default: what is at the path. */
  content?: Uint8Array;
}

/** Throws `FilesRefused`, with every problem that was found. */
export async function readWorkload(inputs: Input[], options: ReadOptions): Promise<Workload> {
  const report = new Report();
  try {
    const stack = await readStack(await load(inputs, report), options, report);
    const spec = stack?.finish();
    if (stack && spec && !report.refused)
      return { name: stack.name, ...spec, notes: [...stack.notes, ...report.notes()], builds: stack.builds };
  } catch (error) {
    if (!(error instanceof FieldError)) throw error;
    report.refuse(error.place, error.message);
  }
  throw new FilesRefused(report.problems());
}

async function load(inputs: Input[], report: Report): Promise<Source[]> {
  const sources: Source[] = [];
  // Compose takes the relative paths of all its files from the first one's folder.
  const folder = resolve(dirname(inputs[0]?.path ?? "."));
  for (const { path, content } of inputs) {
    const file = path === "-" ? "standard input" : path;
    const given = content ?? (path === "-" ? await readStream(process.stdin, file) : undefined);
    report.attempt(() =>
      sources.push({ report, file, folder, text: decode(given ?? readBytes(path, { file }), file) }),
    );
  }
  return sources;
}

async function readStack(sources: Source[], options: ReadOptions, report: Report): Promise<StackDraft | undefined> {
  const jobs = sources.filter(({ text }) => isHcl(text));
  const roots: Field[] = [];
  for (const source of sources.filter((source) => !jobs.includes(source))) {
    const documents = readYaml(source);
    if (documents.length === 0 && report.refused) return undefined;
    if (documents.length === 0) report.refuse(source, "is empty");
    roots.push(...documents);
  }
  if (sources.length === 0 || sources.length > jobs.length + new Set(roots.map(({ origin }) => origin)).size)
    return undefined;

  const [first, ...rest] = roots;
  const format = jobs.length > 0 || !first ? "Nomad" : formatOf(first);
  const stranger = roots.find((root) => formatOf(root) !== format);
  if (stranger)
    stranger.refuse(`reads as ${formatOf(stranger)} and the rest as ${format}: apply each format by itself`);
  refuseForeignFlags(format, options, sources);

  if (!first) return readNomad(jobs, options);
  const reader = format === "Compose" ? readCompose : format === "Kubernetes" ? readKubernetes : readNative;
  return reader([first, ...rest], options);
}

function refuseForeignFlags(format: Format, options: ReadOptions, [source]: Source[]): void {
  const flags: [string, object | undefined, Format[]][] = [
    ["--env-file", options.envFiles, ["Compose"]],
    ["--profile", options.profiles, ["Compose"]],
    ["--var", options.variables, ["Compose", "Nomad"]],
    ["--var-file", options.variableFiles, ["Nomad"]],
  ];
  for (const [flag, given, formats] of flags) {
    if (Object.keys(given ?? {}).length === 0 || formats.includes(format)) continue;
    source?.report.refuse(source, `is a ${format} file, and ${flag} is for ${formats.join(" and ")}: leave it out`);
  }
}
