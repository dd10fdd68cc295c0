import { quote } from "shlex";
import { lockFolder } from "../../agent/host/folder-lock.ts";
import { messageOf } from "../system/failure.ts";
import { listenForStop, whenAborted } from "../system/stop-signals.ts";
import { type Line, paint } from "../terminal/line.ts";
import { note, print } from "../terminal/output.ts";
import { type Address, formatAddress, localUrl } from "./address.ts";
import { type Credentials, describeValidity, loadCredentials, namesOf, type TlsFiles } from "./certificates.ts";
import { type Level, logLine } from "./log-line.ts";
import { adminTokenPath, loadSecrets } from "./secrets.ts";
import { startTlsFront, type TlsFront } from "./tls-front.ts";

const BEHIND_TLS: Address = { host: "127.0.0.1", port: 0 };

/** Runs a control plane until a signal asks it to stop. */
export async function serve(address: Address, folder: string, tls: TlsFiles | undefined): Promise<void> {
  const credentials = tls && loadCredentials(tls);
  // It takes a second to load, which a bad file needn't wait for.
  const { startControlPlane } = await import("./control-plane.ts");
  const unlock = lockFolder(folder);
  const { signal } = listenForStop();
  let front: TlsFront | undefined;
  if (tls) process.removeAllListeners("SIGHUP").on("SIGHUP", () => front && reload(front, tls));
  try {
    const secrets = loadSecrets(folder);
    const controlPlane = await startControlPlane({ address: tls ? BEHIND_TLS : address, folder, secrets, log: relay });
    let crash: string | undefined;
    try {
      front = credentials && (await startTlsFront(address, credentials, controlPlane.address));
      print(welcome((front ?? controlPlane).address, folder, credentials));
      crash = await Promise.race([whenAborted(signal), controlPlane.ended]);
    } finally {
      front?.close();
      await controlPlane.stop();
    }
    // Ctrl-C reaches workerd too, and may be seen there first.
    if (!signal.aborted) throw new Error(`workerd, the control plane's runtime, ended unexpectedly (${crash})`);
  } finally {
    unlock();
  }
}

function reload(front: TlsFront, files: TlsFiles): void {
  try {
    const credentials = loadCredentials(files);
    front.replace(credentials);
    const { valid, clause } = describeValidity(credentials.leaf);
    log(valid ? "info" : "error", `reloaded the certificate, which ${clause}`);
  } catch (error) {
    log("error", `the certificate stays as it was: ${messageOf(error)}`);
  }
}

const log = (level: Level, message: string) => note(logLine(level, message));

/** The Worker logs JSON lines. What its runtime says in between is made into one too, for whatever collects them. */
function relay(line: string): void {
  if (line.startsWith('{"')) note(line);
  else if (line.trim() !== "") log("warn", line);
}

/** This ends up in logs, so it says where the token is and never what it is. */
function welcome(address: Address, folder: string, credentials: Credentials | undefined): Line[] {
  const url = credentials ? certifiedUrl(address, credentials) : localUrl(address);
  const isSafe = /^https:|^http:\/\/(?:127\.|localhost:|\[::1\])/.test(url);
  const login = `muster login --url ${url}${isSafe ? "" : " --insecure"}`;
  const command = process.env.MUSTER_ADMIN_TOKEN
    ? `MUSTER_TOKEN="$MUSTER_ADMIN_TOKEN" ${login}`
    : `${login} < ${quote(adminTokenPath(folder))}`;
  const validity = credentials && describeValidity(credentials.leaf);
  return [
    ["Muster is listening on ", paint("strong", `${credentials ? "https" : "http"}://${formatAddress(address)}`)],
    `Its data is in ${folder}`,
    ...(validity ? [`Its certificate ${validity.clause}${validity.valid ? "" : ", so clients will refuse it"}`] : []),
    ["To log in: ", paint("command", command)],
  ];
}

/** Clients accept the server only under a name that its certificate has. */
function certifiedUrl({ host, port }: Address, { leaf }: Credentials): string {
  const names = namesOf(leaf);
  const name = names.includes(host) ? host : (names[0] ?? host);
  return `https://${formatAddress({ host: name, port }).replace(/:443$/, "")}`;
}
