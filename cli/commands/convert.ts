import { readFiles, takingFiles } from "../formats/arguments.ts";
import { buildNotes } from "../formats/build-notes.ts";
import { note, printJson, warning } from "../terminal/output.ts";
import { command } from "./command.ts";

export function convertCommand() {
  const bare = command("convert", "Print a Compose, Nomad or Kubernetes file as Muster's own, offline", [
    "muster convert compose.yaml",
    "muster convert job.nomad --var tag=1.4",
    "muster convert deployment.yaml config-map.yaml",
  ]);
  return takingFiles(bare)
    .option("--json", "accepted for likeness with other commands: the output is always JSON")
    .action(async (files, options) => {
      const workload = await readFiles(files, options);
      if (!workload) return;
      const { builds, ...stack } = workload;
      printJson({ ...stack, notes: [...stack.notes, ...builds.flatMap(buildNotes)] });
      // Without them, applying the output wouldn't equal applying the file.
      if (workload.secrets)
        note(warning("the output holds the secrets' contents, as base64: keep it as private as they are"));
    });
}
