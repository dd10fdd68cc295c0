// How wrangler 4.86 answers, from its source. A test checks that the installed one still holds these words.
export interface Answer {
  code?: number;
  stdout?: string;
  stderr?: string;
  /** A line for the file that WRANGLER_OUTPUT_FILE_PATH names. */
  record?: object;
}

export const failed = (message: string): Answer => ({
  code: 1,
  stdout: "\n",
  stderr: `\x1b[31m✘ \x1b[41;31m[\x1b[41;97mERROR\x1b[41;31m]\x1b[0m \x1b[1m${message}\x1b[0m\n\n`,
  record: { type: "command-failed", version: 1, message },
});

const refused = (why: string) => failed(`A request to the Cloudflare API failed.\n\n  ${why}`);

export const ANSWERS = {
  whoami: (accounts: object[]): Answer => ({
    stdout: JSON.stringify({ loggedIn: true, authType: "OAuth Token", accounts }, null, 4),
  }),
  loggedOut: { code: 1, stdout: '\n{"loggedIn":false}\n' },
  loginLapsed: failed("Not logged in."),
  secrets: (names: string[]): Answer => ({
    stdout: JSON.stringify(
      names.map((name) => ({ name, type: "secret_text" })),
      null,
      2,
    ),
  }),
  noWorker: (name: string) =>
    failed(`Worker "${name}" not found.\n\nIf this is a new Worker, run \`wrangler deploy\` first to create it.`),
  secretPut: (name: string): Answer => ({ stdout: `✨ Success! Uploaded secret ${name}\n` }),
  deployed: (targets?: string[]): Answer => ({ record: { type: "deploy", version: 1, targets } }),
  bucketCreated: (name: string): Answer => ({
    stdout: `✅ Created bucket '${name}' with default storage class of Standard.\n`,
  }),
  bucketExists: refused("The bucket you tried to create already exists, and you own it. [code: 10004]"),
  noR2: refused("Please enable R2 through the Cloudflare Dashboard. [code: 10042]"),
  notAllowed: refused("Authentication error [code: 10000]"),
  noSubdomain: failed("You can either deploy your worker to one or more routes, or register a workers.dev subdomain"),
  apiFailure: failed("A request to the Cloudflare API failed."),
  /** Its launcher turns the death of its child by a signal into a status of 0. */
  killed: {},
};

export const WORDS_IN_SOURCE = [
  "createFatalError({ loggedIn: false }, true)",
  "accounts: user2.accounts",
  /Created bucket '\$\{fullBucketName\}'/,
  'new UserError("Not logged in.")',
  /`Worker "\$\{scriptName\}".{0,60} not found\./,
  /Success! Uploaded secret \$\{args\.key\}/,
  /writeOutput\(\{\s+type: "deploy",[^}]*\btargets,/,
  /writeOutput\(\{\s+type: "command-failed",[^}]*\bmessage:/,
  ...["OUTPUT_FILE_PATH", "HIDE_BANNER", "LOG_SANITIZE", "CACHE_DIR", "SEND_ERROR_REPORTS"].map(
    (name) => `variableName: "WRANGLER_${name}"`,
  ),
];
