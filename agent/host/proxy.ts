import type { Agent } from "node:http";

let tunnels: Agent | undefined;

/** What takes requests for the URL through HTTPS_PROXY. Undefined where they go direct, as plain HTTP always does. */
export async function proxyFor(url: string): Promise<Agent | undefined> {
  const setting = process.env.https_proxy || process.env.HTTPS_PROXY;
  if (!setting || !url.startsWith("https:")) return undefined;
  const { getProxyForUrl } = await import("proxy-from-env");
  if (!getProxyForUrl(url)) return undefined;
  const { ProxyTunnel } = await import("./proxy-tunnel.ts");
  tunnels ??= new ProxyTunnel(parseProxy(setting));
  return tunnels;
}

/** The error never quotes the setting, which may hold a password. */
function parseProxy(setting: string): URL {
  // As curl reads it.
  const text = setting.includes("://") ? setting : `http://${setting}`;
  const proxy = URL.canParse(text) ? new URL(text) : undefined;
  // A password with a bare / or # would otherwise be read as a port and a path, with the user as the host.
  if (proxy && /^https?:$/.test(proxy.protocol) && proxy.pathname + proxy.search + proxy.hash === "/") return proxy;
  throw new Error("HTTPS_PROXY must be http[s]://[USER:PASSWORD@]HOST:PORT, with USER and PASSWORD percent-encoded");
}
