// Looks at a host as the CA will, which costs no failed validation and names the cause.
import { randomUUID } from "node:crypto";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import { setTimeout } from "node:timers/promises";
import { explainFailure } from "../host/connection-errors.ts";
import { CHALLENGE_PATH } from "./proxy-feed.ts";

const TIMEOUT_MS = 3_000;
const MAX_ADDRESSES = 32;

/** A proxy whose agent has just restarted takes a moment to find it again. */
const SECOND_LOOK_MS = 1_000;

async function whyNoProxyAt(address: string, host: string, thumbprint: string): Promise<string | undefined> {
  const [token, signal] = [randomUUID(), AbortSignal.timeout(TIMEOUT_MS)];
  const request = get({ host: address, path: CHALLENGE_PATH + token, headers: { host }, agent: false, signal });
  try {
    const [response] = (await once(
      request.on("error", () => {}),
      "response",
    )) as [IncomingMessage];
    const [start] = await response.take(1).toArray();
    if (`${start}` === `${token}.${thumbprint}`) return undefined;
    return `where port 80 answers HTTP ${response.statusCode}, and not as this cluster's proxies do`;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    // Many hosts have no IPv6 route out, which says nothing of what the CA can reach.
    if (address.includes(":") && (code === "ENETUNREACH" || code === "EADDRNOTAVAIL")) return undefined;
    if (code === "ECONNREFUSED") return "where nothing listens on port 80";
    return signal.aborted ? "where port 80 doesn't answer" : `which can't be reached: ${explainFailure(error)}`;
  } finally {
    request.destroy();
  }
}

async function look(host: string, thumbprint: string): Promise<string | undefined> {
  const found = await lookup(host, { all: true }).catch((error: NodeJS.ErrnoException) => error);
  if (found instanceof Error) {
    return found.code === "ENOTFOUND"
      ? `DNS has no record for ${host}: add one that points to the proxies' nodes`
      : `${host} can't be looked up in DNS (${found.code}): check its name servers, and the node's resolver`;
  }
  const addresses = found
    .map(({ address }) => address)
    .sort()
    .slice(0, MAX_ADDRESSES);
  const reasons = await Promise.all(addresses.map((address) => whyNoProxyAt(address, host, thumbprint)));
  const index = reasons.findIndex(Boolean);
  return index < 0 ? undefined : `DNS points ${host} to ${addresses[index]}, ${reasons[index]}`;
}

/** Undefined if a proxy of this cluster answers at every address that the host has. */
export async function whyMisdirected(host: string, thumbprint: string, signal: AbortSignal) {
  if ((await look(host, thumbprint)) === undefined) return undefined;
  await setTimeout(SECOND_LOOK_MS, undefined, { signal });
  return look(host, thumbprint);
}
