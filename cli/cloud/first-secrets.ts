import { newSecret } from "../server/secrets.ts";
import { UsageError } from "../system/failure.ts";
import { type Deployment, keysIn } from "./deployment.ts";
import type { SecretName } from "./wrangler.ts";

export const SECRET_FILES = { MUSTER_KEY: "key", MUSTER_ADMIN_TOKEN: "admin-token" } as const;

export const SECRET_NAMES = Object.keys(SECRET_FILES) as SecretName[];

/** Checked here because, once set, a secret that the Worker refuses would never be replaced. */
const FORMS = {
  MUSTER_ADMIN_TOKEN: { pattern: /^[!-~]{16,1024}$/, words: "16 to 1024 characters of ASCII, with no spaces" },
  MUSTER_KEY: {
    pattern: /^[^,\n]{16,512}(?:,[^,\n]{16,512}){0,7}$/,
    words: "up to 8 keys of 16 to 512 characters, with commas between",
  },
};

/** A CI job's disk ends with the job, and the only copy would go with it. */
export function makeSecret(name: SecretName): string {
  if (!process.env.CI || process.env.CI === "false") return newSecret();
  throw new Error(
    `a ${name} that is made in CI would be lost with the job: run this on a machine of yours, or unset CI`,
  );
}

/** From the environment, or from a run that was cut short, or new. */
export function firstValue(deployment: Deployment, name: SecretName): string {
  const given = process.env[name]?.trim();
  const text = given || deployment.read(SECRET_FILES[name]) || makeSecret(name);
  return checked(name, text, given ? name : deployment.path(SECRET_FILES[name]));
}

/** `source` is where the text came from. */
export function checked(name: SecretName, text: string, source: string): string {
  const value = name === "MUSTER_KEY" ? keysIn(text).join(",") : text;
  const { pattern, words } = FORMS[name];
  if (pattern.test(value)) return value;
  throw new UsageError(`${source} must hold ${words}`);
}

export function keep(deployment: Deployment, name: SecretName, value: string): void {
  if (name === "MUSTER_KEY") deployment.writeKeys(keysIn(value));
  else deployment.write("admin-token", value);
}
