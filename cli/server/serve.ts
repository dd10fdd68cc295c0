import { quote } from "shlex";
import { lockFolder } from "../../agent/lock.ts";
import { listenForStop, whenAborted } from "../stop-signals.ts";
import { type Line, paint } from "../terminal/line.ts";
import { note, print } from "../terminal/output.ts";
import { type Address, formatAddress, localUrl } from "./address.ts";
import { startControlPlane } from "./control-plane.ts";
import { adminTokenPath, loadSecrets } from "./secrets.ts";

/** Runs a control plane until a signal asks it to stop. */
export async function serve(address: Address, folder: string): Promise<void> {
  const unlock = lockFolder(folder);
  const { signal } = listenForStop();
  try {
    const controlPlane = await startControlPlane({ address, folder, secrets: loadSecrets(folder), log });
    print(welcome(controlPlane.address, folder));
    const crash = await Promise.race([whenAborted(signal), controlPlane.ended]);
    await controlPlane.stop();
    // Ctrl-C reaches workerd too, and may be seen there first.
    if (!signal.aborted) throw new Error(`workerd, the control plane's runtime, ended unexpectedly (${crash})`);
  } finally {
    unlock();
  }
}

/** The Worker logs JSON lines. What its runtime says in between is made into one too, for whatever collects them. */
function log(line: string): void {
  if (line.startsWith('{"')) note(line);
  else if (line.trim() !== "") note(JSON.stringify({ time: new Date().toISOString(), level: "warn", message: line }));
}

/** This ends up in logs, so it says where the token is and never what it is. */
function welcome(address: Address, folder: string): Line[] {
  const url = localUrl(address);
  const onLoopback = /^http:\/\/(?:127\.|localhost:|\[::1\])/.test(url);
  const login = `muster login --url ${url}${onLoopback ? "" : " --insecure"}`;
  const command = process.env.MUSTER_ADMIN_TOKEN
    ? `MUSTER_TOKEN="$MUSTER_ADMIN_TOKEN" ${login}`
    : `${login} < ${quote(adminTokenPath(folder))}`;
  return [
    ["Muster is listening on ", paint("strong", `http://${formatAddress(address)}`)],
    `Its data is in ${folder}`,
    ["To log in: ", paint("command", command)],
  ];
}
