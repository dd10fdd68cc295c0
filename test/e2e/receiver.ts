import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export interface Delivery {
  headers: IncomingHttpHeaders;
  body: string;
}

/** A webhook receiver on loopback, for the length of a test. */
export async function startReceiver(status: number | "hang") {
  const deliveries: Delivery[] = [];
  const server = createServer(async (request, response) => {
    deliveries.push({ headers: request.headers, body: await text(request) });
    if (status !== "hang") response.writeHead(status).end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/a-path-that-is-a-credential`, deliveries };
}

/** Checks a signature as Standard Webhooks specifies, with none of Muster's code. */
export function isSignedBy(secret: string, { headers, body }: Delivery): boolean {
  const key = Buffer.from(secret.replace(/^whsec_/, ""), "base64");
  const timestamp = Number(headers["webhook-timestamp"]);
  const signature = createHmac("sha256", key).update(`${headers["webhook-id"]}.${timestamp}.${body}`).digest("base64");
  const isRecent = Math.abs(Date.now() / 1_000 - timestamp) < 300;
  return isRecent && `${headers["webhook-signature"]}`.split(" ").includes(`v1,${signature}`);
}
