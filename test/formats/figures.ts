// npm run corpus: how many public files convert, why the rest don't, and whether the makers' readers agree.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { API_SERVER_PROGRAMS, startApiServer } from "./api-server.ts";
import { CORPUS, convertCorpus, FORMATS } from "./corpus.ts";
import { againstDefaults } from "./kubernetes-defaults.ts";
import { isInstalled, ORACLES, type Oracle } from "./oracles.ts";

if (!CORPUS) throw new Error("MUSTER_CORPUS must name a folder with compose/, nomad/ and kubernetes/ in it");
const scratch = mkdtempSync(join(tmpdir(), "muster-corpus-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

const apiServer = API_SERVER_PROGRAMS.every(isInstalled)
  ? await startApiServer(join(scratch, "api-server"))
  : undefined;
const defaults: Oracle = async ({ paths = [] }) =>
  apiServer && againstDefaults(apiServer, paths).catch(() => undefined);
const oracles = { ...ORACLES, kubernetes: { program: "kube-apiserver", oracle: defaults } };

for (const format of FORMATS) {
  const outcomes = await convertCorpus(format, scratch);
  const inScope = outcomes.filter((outcome) => outcome.inScope);
  const converted = inScope.filter(({ workload }) => workload);
  const unaided = converted.filter(({ standIns }) => standIns === 0);
  console.log(
    `${format}: ${outcomes.length} files; ${converted.length} of ${inScope.length} in scope convert, ${unaided.length} with no stand-ins`,
  );
  for (const { path, problems } of outcomes) {
    for (const problem of problems) console.log(`  ${problem.replaceAll(`${dirname(path)}/`, "")}`);
  }

  const { program, oracle } = oracles[format];
  if (!isInstalled(program)) continue;
  const tally = { agree: 0, differ: 0, "it can't read": 0 };
  for (const outcome of converted) {
    const found = await oracle(outcome);
    tally[found === undefined ? "it can't read" : found.length > 0 ? "differ" : "agree"] += 1;
    for (const difference of found ?? [`${program} rejects it`]) console.log(`  ${outcome.name}: ${difference}`);
  }
  console.log(
    `${format} against ${program}: ${Object.entries(tally)
      .map(([what, count]) => `${count} ${what}`)
      .join(", ")}`,
  );
}
await apiServer?.stop();
