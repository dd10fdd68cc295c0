// The kept list is the record of progress: two keys in it mean that a rotation has begun, and one that none has.
import { hkdfSync } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Rekeyed } from "../../schemas/api/value.ts";
import { parseDuration } from "../../schemas/primitives/milliseconds.ts";
import { clientFor } from "../connection/connection.ts";
import { note, print, warning } from "../terminal/output.ts";
import { findAdminToken } from "./admin.ts";
import { type Deployment, keysIn } from "./deployment.ts";
import { checked, makeSecret } from "./first-secrets.ts";
import { NotYet, waitFor } from "./retry.ts";
import { putSecret } from "./wrangler.ts";

interface Options {
  timeout: string;
  grace: string;
  force?: boolean;
  dryRun?: boolean;
}

type Survey = (Rekeyed & { cluster: string })[];

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** As the Worker derives it, so that a copy of a key can be told from a stale one. */
const idOf = (key: string) => Buffer.from(hkdfSync("sha256", key, "muster", "key id", 4)).toString("hex");

export async function rotateKey(deployment: Deployment, url: string, options: Options): Promise<void> {
  const { timeout, grace, force } = options;
  const token = await findAdminToken(deployment, url);
  if (token === undefined) {
    throw new Error('this needs the admin token: set MUSTER_ADMIN_TOKEN, or run "muster cloud rotate admin-token"');
  }
  const clusters = async () => (await clientFor({ url, token }).listClusters()).map(({ name }) => name);
  if (options.dryRun) return describe(deployment, await clusters(), grace);

  /** Encrypts every cluster's values under the Worker's first key, and finds what else needs an older one. */
  const survey = async (): Promise<Survey> => {
    const results: Survey = [];
    for (const cluster of await clusters()) {
      results.push({ cluster, ...(await clientFor({ url, token, cluster }).rekey()) });
    }
    return results;
  };

  const key = await addNewKey(deployment, await survey(), force);
  async function surveyUnderNewKey(): Promise<Survey> {
    const results = await survey();
    if (results.some(({ keyId }) => keyId !== idOf(key))) throw new NotYet("it still uses the old one");
    return results;
  }

  const results = await waitFor(`${url} to take the new key`, timeout, surveyUnderNewKey);
  note(`Encrypted anew: ${results.map(({ cluster }) => cluster).join(", ")}.`);
  if (!force) refuseToEndTokens(results);

  // A location that has yet to hear of the new key still encrypts and signs with the old one.
  note(`Accepting both keys for ${grace}, while the new one reaches every location.`);
  await sleep(Math.min(parseDuration(grace) ?? 0, LONGEST_TIMER_MS));
  const left = await waitFor("every node to get a new token", timeout, async () => {
    const latest = await surveyUnderNewKey();
    if (force) return latest;
    refuseToEndTokens(latest);
    const nodes = listed(latest, "nodes");
    if (nodes) throw new NotYet(`these have yet to check in: ${nodes}. Both keys still work`);
    return latest;
  });

  await putSecret(deployment, "MUSTER_KEY", key);
  deployment.writeKeys([key]);
  if (listed(left, "nodes")) note(warning(`these nodes must join again: ${listed(left, "nodes")}`));
  if (listed(left, "tokens")) note(warning(`these tokens have ended: ${listed(left, "tokens")}`));
  print([`Replaced the key of ${url}.`]);
  note(
    `Copy the new one somewhere safe, from ${deployment.path("key")}`,
    `Earlier backups need the old one, which is in ${deployment.path("old-keys")}`,
  );
}

/** Puts a new key in front of the one in use, unless an earlier run did, and returns it. */
async function addNewKey(deployment: Deployment, before: Survey, force: boolean | undefined): Promise<string> {
  const inUse = (key: string) => before.some(({ keyId }) => keyId === idOf(key));
  const known = [deployment.read("key"), process.env.MUSTER_KEY].map(keysIn).find((keys) => keys.some(inUse));
  if (known === undefined) {
    throw new Error(
      `the Worker's key isn't in ${deployment.path("key")}, and replacing it unseen would lose every secret: ` +
        "copy that file from the machine that last changed it, or set MUSTER_KEY",
    );
  }
  const keys = known.length > 1 ? known : [makeSecret("MUSTER_KEY"), ...known];
  const list = checked("MUSTER_KEY", keys.join(","), "the list of keys");
  const [first = ""] = keys;
  if (known.length > 1) note("Going on with a rotation that was begun earlier, and with its new key.");
  if (inUse(first)) {
    deployment.writeKeys(keys);
    return first;
  }

  // The Worker may list an older key that this machine has never seen, and is about to overwrite.
  const stragglers = [listed(before, "nodes"), listed(before, "tokens")].filter(Boolean).join(", ");
  if (stragglers && !force) {
    throw new Error(
      `these still need a key from an earlier rotation: ${stragglers}. Finish that one, remove them, or use --force`,
    );
  }
  deployment.writeKeys(keys);
  note(`The new key is kept in ${deployment.path("key")}, in front of the old one.`);
  await putSecret(deployment, "MUSTER_KEY", list);
  return first;
}

/** Unlike a node's, these are never renewed by themselves, so there is nothing to wait for. */
function refuseToEndTokens(survey: Survey): void {
  const tokens = listed(survey, "tokens");
  if (tokens === "") return;
  throw new Error(
    `these tokens would end with the old key: ${tokens}. Both keys work for now. ` +
      'Replace each with "muster token create" and "muster token rm", and run this again; or end them with --force',
  );
}

const listed = (survey: Survey, kind: "nodes" | "tokens") =>
  survey.flatMap((result) => result[kind].map((name) => `${name} in ${result.cluster}`)).join(", ");

function describe(deployment: Deployment, clusters: string[], grace: string): void {
  const begun = keysIn(deployment.read("key")).length > 1;
  print([
    begun ? "Would go on with the rotation that has begun." : "Would put a new key in front of the old one.",
    `Would encrypt anew the values in: ${clusters.join(", ")}.`,
    `Would drop the old key after ${grace}, once no node or token needs it.`,
  ]);
}
