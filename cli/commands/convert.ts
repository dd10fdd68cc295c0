import { command } from "../command.ts";
import { fileFlags, readFiles } from "../formats/arguments.ts";
import { note, printJson, warning } from "../terminal/output.ts";

export function convertCommand() {
  const flags = fileFlags();
  return command("convert", "Print a Compose, Nomad or Kubernetes file as Muster's own, offline", [
    "muster convert compose.yaml",
    "muster convert job.nomad --var tag=1.4",
    "muster convert deployment.yaml config-map.yaml",
  ])
    .argument("[file...]", "the same as -f")
    .addOption(flags.file)
    .addOption(flags.name)
    .addOption(flags.envFile)
    .addOption(flags.profile)
    .addOption(flags.variable)
    .addOption(flags.variableFile)
    .option("--json", "accepted for likeness with other commands: the output is always JSON")
    .action(async (files, options) => {
      const workload = await readFiles(files, options);
      if (!workload) return;
      printJson(workload);
      // Without them, applying the output wouldn't equal applying the file.
      if (workload.secrets)
        note(warning("the output holds the secrets' contents, as base64: keep it as private as they are"));
    });
}
