const LOOPBACK = /^(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])$/;

export const isLoopback = (hostname: string) => LOOPBACK.test(hostname);

/**
 * The control plane's address without a trailing slash. Throws where a token would cross the
 * network in the clear, unless `insecure` says that this is meant.
 */
export function controlPlaneUrl(text: string, insecure: boolean): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol)) {
    throw new Error(`"${text}" is not a URL such as https://muster.example.com`);
  }
  if (url.username || url.password || url.search || url.hash) {
    throw new Error("the control plane's URL must have no user, password, query or fragment");
  }
  if (url.protocol === "http:" && !insecure && !isLoopback(url.hostname)) {
    throw new Error(
      `plain HTTP would expose the token on its way to ${url.host}: use https://, or pass --insecure (MUSTER_INSECURE=1)`,
    );
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}
