import { UsageError } from "../system/failure.ts";
import { note } from "../terminal/output.ts";
import { type Account, listAccounts, logInToCloudflare } from "./wrangler.ts";

const ACCOUNT_ID = /^[0-9a-f]{32}$/;

/** Settled once and then given to every call, so that no two of them can pick different accounts. */
export async function chooseAccount(worker: string, flag: string | undefined): Promise<string> {
  const wanted = flag ?? (process.env.CLOUDFLARE_ACCOUNT_ID || undefined);
  // An API token that may edit Workers needn't be allowed to list accounts.
  if (process.env.CLOUDFLARE_API_TOKEN && wanted !== undefined && ACCOUNT_ID.test(wanted)) return wanted;

  const accounts = (await listAccounts(worker)) ?? (await accountsAfterLogin(worker));
  if (accounts.length === 0) throw new Error("this Cloudflare login opens no account");
  const matches = accounts.filter(({ id, name }) => wanted === undefined || wanted === id || wanted === name);
  const [account] = matches;
  if (account === undefined || matches.length > 1) {
    const problem = account ? "there are several Cloudflare accounts" : `there is no Cloudflare account "${wanted}"`;
    const choices = accounts.map(({ id, name }) => `${name} (${id})`).join(", ");
    throw new UsageError(`${problem}: give --account one of ${choices}`);
  }
  if (!ACCOUNT_ID.test(account.id)) throw new Error(`wrangler gave "${account.id}" as an account's id`);
  return account.id;
}

async function accountsAfterLogin(worker: string): Promise<Account[]> {
  if (!process.stdin.isTTY) {
    throw new Error("not logged in to Cloudflare: run this at a terminal, or set CLOUDFLARE_API_TOKEN");
  }
  note("Logging in to Cloudflare, in your browser.");
  await logInToCloudflare(worker);
  const accounts = await listAccounts(worker);
  if (accounts === undefined) throw new Error("the login to Cloudflare wasn't completed");
  return accounts;
}
