export const DEFAULT_DOCKER_HOST = "unix:///var/run/docker.sock";

export type Address = { socketPath: string } | { host: string; port: number };

/** Reads a value of DOCKER_HOST. */
export function parseAddress(dockerHost: string): Address {
  const socketPath = /^unix:\/\/(.+)$/.exec(dockerHost)?.[1];
  if (socketPath) return { socketPath };

  const [, ipv6, name, port = "2375"] = /^tcp:\/\/(?:\[([\da-f:]+)\]|([\w.-]+))(?::(\d+))?\/?$/i.exec(dockerHost) ?? [];
  const host = ipv6 ?? name;
  if (host && Number(port) >= 1 && Number(port) <= 65_535) return { host, port: Number(port) };

  throw new Error(`can't use the Docker engine at ${dockerHost}: DOCKER_HOST must be unix://PATH or tcp://HOST:PORT`);
}

/** Whether the engine's ports and files are the agent's own. */
export const isLocal = (address: Address) =>
  "socketPath" in address || /^(?:localhost|::1|127(?:\.\d+){3})$/.test(address.host);
