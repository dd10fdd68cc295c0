// The wrangler commands that Muster uses, and how each one's answer is read.

import * as z from "zod";
import type { Secrets } from "../server/secrets.ts";
import type { Settings } from "./wrangler-config.ts";
import { runWrangler, type WranglerResult } from "./wrangler-process.ts";

export type SecretName = keyof Secrets;

export interface Worker {
  worker: string;
  accountId: string;
}

const WhoAmI = z.object({ accounts: z.array(z.object({ id: z.string(), name: z.string() })) });
export type Account = z.infer<typeof WhoAmI>["accounts"][number];

const SecretList = z.array(z.object({ name: z.string() }));

const Deployed = z.object({ type: z.literal("deploy"), targets: z.array(z.string()) });

const failure = (command: string, { problem }: WranglerResult) => new Error(`"wrangler ${command}" failed: ${problem}`);

/** Remarks, such as that a proxy is in use, may come before the JSON. */
function answerOf<T>(schema: z.ZodType<T>, { stdout }: WranglerResult): T | undefined {
  try {
    return schema.parse(JSON.parse(stdout.slice(stdout.search(/^[[{]/m))));
  } catch {
    return undefined;
  }
}

/** Undefined if wrangler has no login, or one that has lapsed. */
export async function listAccounts(worker: string): Promise<Account[] | undefined> {
  const result = await runWrangler(["whoami", "--json"], { worker });
  const answer = answerOf(WhoAmI, result);
  if (result.ok && answer) return answer.accounts;
  if (/"loggedIn": ?false|Not logged in/.test(result.stdout + result.problem)) return undefined;
  throw failure("whoami", result);
}

export async function logInToCloudflare(worker: string): Promise<void> {
  const result = await runWrangler(["login"], { worker, attended: true });
  if (!result.ok) throw failure("login", result);
}

/** Undefined if there is no such Worker. Any doubt is an error, or a secret might be taken for missing and replaced. */
export async function listSecrets(target: Worker): Promise<string[] | undefined> {
  const result = await runWrangler(["secret", "list", "--format", "json"], target);
  const answer = answerOf(SecretList, result);
  if (result.ok && answer) return answer.map(({ name }) => name);
  // Wrangler drops the API's code for this, which leaves only its words.
  if (result.problem.includes(`Worker "${target.worker}" not found.`)) return undefined;
  throw failure("secret list", result);
}

export async function putSecret(target: Worker, name: SecretName, value: string): Promise<void> {
  const result = await runWrangler(["secret", "put", name], { ...target, stdin: value });
  if (!result.ok || !result.stdout.includes(`Uploaded secret ${name}`)) throw failure(`secret put ${name}`, result);
}

/** By the code of Cloudflare's API. */
const BUCKET_OUTCOMES = { 10004: "there", 10042: "no R2", 10000: "not allowed" } as const;

export async function createBucket(target: Worker, name: string) {
  const result = await runWrangler(["r2", "bucket", "create", name, "--update-config=false"], target);
  if (result.ok && result.stdout.includes(`Created bucket '${name}'`)) return "created";
  const outcome = Object.entries(BUCKET_OUTCOMES).find(([code]) => result.problem.includes(`[code: ${code}]`));
  if (!outcome) throw failure("r2 bucket create", result);
  return outcome[1];
}

/** Returns the Worker's URL. An account with no workers.dev subdomain is asked for one, or told where to get it. */
export async function deployWorker(target: Worker, settings: Settings): Promise<string> {
  const result = await runWrangler(["deploy"], { ...target, ...settings, attended: true });
  const targets = result.records.flatMap((record) => Deployed.safeParse(record).data?.targets ?? []);
  const url = targets.find((each) => /^https?:\/\//.test(each));
  if (!result.ok || url === undefined) throw failure("deploy", result);
  return url;
}

export async function checkWorker(worker: string, settings: Settings): Promise<void> {
  const result = await runWrangler(["deploy", "--dry-run"], { worker, ...settings, attended: true });
  if (!result.ok || !result.records.some(({ type }) => type === "deploy")) throw failure("deploy --dry-run", result);
}
