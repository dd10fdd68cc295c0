// What `apply` and `convert` share: their flags, and the reading of their files.
import { type Command, Option, type OptionValues } from "@commander-js/extra-typings";
import { expected, pair, repeated, verbatim } from "../flags/readers.ts";
import { EXIT, reportFailure, UsageError } from "../system/failure.ts";
import { note } from "../terminal/output.ts";
import type { Workload } from "./read.ts";
import { FILE_LIMITS } from "./reader/limits.ts";
import { FilesRefused } from "./reader/report.ts";
import type { ReadOptions } from "./reader/stack-draft.ts";

function assignment(text: string): [string, string] {
  const [name, value] = pair(text);
  return [name, value ?? expected("NAME=VALUE")];
}

const many = <Flags extends string>(flags: Flags, help: string) =>
  new Option(flags, help).argParser(repeated(verbatim));

const fileFlags = () => ({
  file: many("-f, --file <file>", "a file, or - for standard input; several make one stack (default: compose.yaml)"),
  name: new Option("--name <stack>", "the stack's name, if not the one that the file implies"),
  envFile: many("--env-file <file>", "Compose: read variables from here, and not from .env"),
  profile: many("--profile <name>", "Compose: enable the services of this profile"),
  variable: new Option("--var <name=value>", "Compose and Nomad: set a variable").argParser(repeated(assignment)),
  variableFile: many("--var-file <file>", "Nomad: read variables from here"),
});

interface Flags {
  file?: string[];
  name?: string;
  envFile?: string[];
  profile?: string[];
  var?: [string, string][];
  varFile?: string[];
  build?: boolean;
}

/** Undefined if the files are refused. Their problems have then been printed, and the command has failed. */
export async function readFiles(
  operands: string[],
  flags: Flags,
  deployed?: ReadOptions["deployed"],
): Promise<Workload | undefined> {
  const options: ReadOptions = {
    name: flags.name,
    envFiles: flags.envFile,
    profiles: flags.profile,
    variables: Object.fromEntries(flags.var ?? []),
    variableFiles: flags.varFile,
    environment: process.env,
    buildsAll: flags.build,
    deployed,
  };
  // The parsers and the schemas would slow every other command's start.
  const { readWorkload } = await import("./read.ts");
  const { defaultFiles } = await import("./compose/default-files.ts");
  const named = [...(flags.file ?? []), ...operands];
  const inputs = (named.length > 0 ? named : defaultFiles(process.cwd(), options)).map((path) => ({ path }));
  if (inputs.length === 0) throw new UsageError("there is no compose.yaml here or above: name a file with -f");
  try {
    return await readWorkload(inputs, options);
  } catch (error) {
    if (!(error instanceof FilesRefused)) throw error;
    const { problemsShown } = FILE_LIMITS;
    for (const problem of error.problems.slice(0, problemsShown)) reportFailure(problem);
    if (error.problems.length > problemsShown) note(`and ${error.problems.length - problemsShown} more`);
    process.exitCode = EXIT.failed;
    return undefined;
  }
}

/** Gives a command the arguments and flags that `readFiles` takes. */
export function takingFiles<Own extends OptionValues, Global extends OptionValues>(command: Command<[], Own, Global>) {
  const flags = fileFlags();
  return command
    .argument("[file...]", "the same as -f")
    .addOption(flags.file)
    .addOption(flags.name)
    .addOption(flags.envFile)
    .addOption(flags.profile)
    .addOption(flags.variable)
    .addOption(flags.variableFile);
}
