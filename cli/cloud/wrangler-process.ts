import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { stripVTControlCharacters } from "node:util";
import { messageOf } from "../system/failure.ts";
import { fieldsOf, readIfPresent } from "../system/files.ts";
import { type Settings, wranglerConfig } from "./wrangler-config.ts";

export interface WranglerCall extends Settings {
  worker: string;
  accountId?: string | undefined;
  stdin?: string;
  /** Hands wrangler the terminal, where it shows progress and may ask questions. */
  attended?: boolean;
}

export interface WranglerResult {
  /** No proof of success: wrangler also exits with 0 when it is killed, or a question is answered with no. */
  ok: boolean;
  stdout: string;
  /** What wrangler wrote for programs to read. */
  records: Record<string, unknown>[];
  /** Why it failed, as well as can be told. */
  problem: string;
}

const SETTINGS = {
  WRANGLER_SEND_METRICS: "false",
  WRANGLER_SEND_ERROR_REPORTS: "false",
  // The banner is what looks for a newer wrangler.
  WRANGLER_HIDE_BANNER: "true",
  // Other levels hide the answers that are read here, or bury them.
  WRANGLER_LOG: "log",
  // Otherwise requests, with the secrets in them, go into wrangler's log file.
  WRANGLER_LOG_SANITIZE: "true",
};

/** Each of these would send some of the calls to a Worker of another name. */
const REDIRECTIONS = ["CLOUDFLARE_ENV", "WRANGLER_CI_OVERRIDE_NAME"];

/** Runs wrangler in a folder of its own, away from whatever configuration and .env file the current one has. */
export async function runWrangler(args: string[], call: WranglerCall): Promise<WranglerResult> {
  const folder = mkdtempSync(join(tmpdir(), "muster-cloud-"));
  try {
    const config = join(folder, "wrangler.json");
    writeFileSync(config, JSON.stringify(wranglerConfig(call.worker, call)));
    copyFileSync(new URL("worker.js", import.meta.url), join(folder, "worker.js"));
    return await runIn(folder, [...args, "--config", config], call);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function runIn(folder: string, args: string[], { accountId, stdin, attended }: WranglerCall) {
  const recordsPath = join(folder, "records");
  const inherited = Object.entries(process.env).filter(
    ([name]) => !REDIRECTIONS.includes(name) && !/^MUSTER_(?:ADMIN_TOKEN|KEY|TOKEN)$/.test(name),
  );
  const env = {
    ...Object.fromEntries(inherited),
    ...SETTINGS,
    ...(accountId && { CLOUDFLARE_ACCOUNT_ID: accountId }),
    WRANGLER_CACHE_DIR: join(folder, "cache"),
    WRANGLER_OUTPUT_FILE_PATH: recordsPath,
  };
  const [program, ...first] = wranglerCommand();
  const child = spawn(program, [...first, ...args], { cwd: folder, env, stdio: attended ? ["inherit", 2, 2] : "pipe" });
  // One that fails early never reads its input, and its exit status says so.
  child.stdin?.on("error", () => {}).end(stdin);
  const [[code, signal], stdout, stderr] = await Promise.all([
    once(child, "close"),
    child.stdout ? text(child.stdout) : "",
    child.stderr ? text(child.stderr) : "",
  ]).catch((error) => {
    throw new Error(`can't run wrangler: ${messageOf(error)}`);
  });

  const records = (readIfPresent(recordsPath) ?? "").split("\n").map(fieldsOf);
  const failure = records.find(({ type }) => type === "command-failed")?.message;
  const said = stripVTControlCharacters(stderr.trim() || (typeof failure === "string" ? failure : ""));
  const problem = said.replace(/\s+/g, " ") || (code === 0 ? "it stopped early" : `it ended with ${signal ?? code}`);
  return { ok: code === 0, stdout: stripVTControlCharacters(stdout), records, problem };
}

function wranglerCommand(): [string, ...string[]] {
  const chosen = process.env.MUSTER_WRANGLER;
  if (chosen) return [chosen.includes("/") ? resolve(chosen) : chosen];
  const manifest = createRequire(import.meta.url).resolve("wrangler/package.json");
  return [process.execPath, join(dirname(manifest), "bin", "wrangler.js")];
}
