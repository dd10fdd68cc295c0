// An engine pulls from loopback with no TLS, so it needs no CA, proxy or login of its own to reach the control plane.
import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream/promises";
import { userAgent } from "../../../schemas/primitives/version.ts";
import { explainFailure } from "../../host/connection-errors.ts";
import { proxyFor } from "../../host/proxy.ts";
import { LOOPBACK } from "../network-probe.ts";

const SILENCE_MS = 60_000;
const REGISTRY_PATH = /^\/v2\/(?:[a-z0-9][\w.-]*\/(?:manifests|blobs)\/sha256:[0-9a-f]{64})?$/;
const ASKED = ["accept", "authorization", "range"];

/** It adds no token: the engine is given one for the pull, so another program on the host gains nothing by the port. */
async function forward(url: string, incoming: http.IncomingMessage, outgoing: http.ServerResponse): Promise<void> {
  const { method, url: path = "" } = incoming;
  if (!REGISTRY_PATH.test(path) || (method !== "GET" && method !== "HEAD")) return void outgoing.writeHead(404).end();
  const asked = Object.entries(incoming.headers).filter(([name]) => ASKED.includes(name));
  const headers = { ...Object.fromEntries(asked), "user-agent": userAgent("agent") };
  const { request } = url.startsWith("https:") ? await import("node:https") : http;
  const onward = request(url + path, { method, headers, agent: (await proxyFor(url)) ?? false, timeout: SILENCE_MS });
  onward.on("timeout", () => onward.destroy(new Error("it fell silent")));
  outgoing.on("close", () => onward.destroy());
  const answer = await new Promise<http.IncomingMessage>((resolve, reject) =>
    onward.on("response", resolve).on("error", reject).end(),
  );
  await pipeline(answer, outgoing.writeHead(answer.statusCode ?? 502, answer.headers));
}

/** Serves the control plane's images at the host and port that `pull` is given, until that ends. */
export async function withForwarder(url: string, pull: (host: string) => Promise<void>): Promise<void> {
  let [failure, wasAsked] = ["", false];
  const server = http.createServer((incoming, outgoing) => {
    wasAsked = true;
    forward(url, incoming, outgoing).catch((error: unknown) => {
      if (outgoing.headersSent) return void outgoing.destroy();
      failure = `can't reach ${url}: ${explainFailure(error)}`;
      outgoing.writeHead(502).end();
    });
  });
  await once(server.listen(0, LOOPBACK), "listening");
  try {
    await pull(`${LOOPBACK}:${(server.address() as AddressInfo).port}`);
  } catch (cause) {
    const isApart = !wasAsked && /connect/.test(`${cause}`);
    const apart = "the engine can't reach the agent's loopback, so it is remote, rootless Docker, or in a VM";
    throw failure || isApart ? new Error(failure || apart, { cause }) : cause;
  } finally {
    server.close().closeAllConnections();
  }
}
