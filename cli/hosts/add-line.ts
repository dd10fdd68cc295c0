import { quote } from "shlex";
import type { MusterClient } from "../../client/index.ts";
import { controlPlaneUrl } from "../../schemas/primitives/url.ts";

export const DEFAULT_LIFETIME = "1h";

export interface HostOptions {
  name?: string | undefined;
  labels?: [key: string, value: string][] | undefined;
  allowProcess?: boolean | undefined;
  /** How long the line can add hosts. */
  expiresIn?: string | undefined;
  /** The PEM certificates of a private CA, which the host is to trust. */
  ca?: string | undefined;
}

/** Makes a join token, and returns the shell line that adds a host with it. `url` is where hosts reach the cluster. */
export async function addLine(
  client: Pick<MusterClient, "createToken">,
  connection: { url: string; insecure?: boolean | undefined },
  { name, labels = [], allowProcess, expiresIn = DEFAULT_LIFETIME, ca }: HostOptions = {},
): Promise<string> {
  const url = controlPlaneUrl(connection.url, connection.insecure ?? false);
  const { token } = await client.createToken({ role: "join", name: "node-add", expiresIn });
  const flags = [
    ...["--url", url],
    ...(connection.insecure && url.startsWith("http:") ? ["--insecure"] : []),
    ...(name === undefined ? [] : ["--name", name]),
    ...labels.flatMap(([key, value]) => ["--label", `${key}=${value}`]),
    ...(allowProcess ? ["--allow-process"] : []),
  ];

  const curl = ca ? 'printf %b "$MUSTER_CA" | curl --cacert /dev/stdin' : "curl";
  // Given nothing, sh would report success.
  const download = `{ ${curl} -fsSL ${quote(`${url}/install.sh`)} || echo exit 1; }`;
  // The token is a variable and not an argument, which other users could see.
  const line = `${download} | MUSTER_TOKEN=${quote(token)} sh -s -- ${flags.map(quote).join(" ")}`;
  return ca ? `(export MUSTER_CA=${quote(ca.trim().replace(/\r?\n/g, "\\n"))}; ${line})` : line;
}
