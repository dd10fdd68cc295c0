import { once } from "node:events";
import { request } from "node:http";
import { buffer } from "node:stream/consumers";
import WebSocket from "ws";
import { ADMIN_TOKEN, type Workerd } from "./processes.ts";

export interface Call {
  method: string;
  path: string;
  token?: string | undefined;
  body?: unknown;
  protocols?: string[] | undefined;
  refusal?: number | undefined;
  headers?: Record<string, string>;
}

export async function openSocket({ host }: Workerd, { path, protocols, headers }: Omit<Call, "method">) {
  const socket = new WebSocket(`ws://${host}${path}`, protocols, { headers });
  await once(socket, "open");
  return socket;
}

/** Rejects unless it goes as expected, so that no refusal is measured in a route's place. */
export async function send(workerd: Workerd, { method, path, token = ADMIN_TOKEN, body, protocols, ...rest }: Call) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json", ...rest.headers };
  if (protocols) {
    (await openSocket(workerd, { path, protocols, headers })).terminate();
    return { bytes: 0, answer: Buffer.alloc(0) };
  }
  const sent = Buffer.isBuffer(body) ? body : Buffer.from(JSON.stringify(body) ?? "");
  const [response] = await once(
    request(`http://${workerd.host}${path}`, { method, headers, agent: false }).end(sent),
    "response",
  );
  const answer = await buffer(response);
  if (rest.refusal ? response.statusCode !== rest.refusal : response.statusCode >= 300)
    throw new Error(`${method} ${path} gave ${response.statusCode}: ${answer}`);
  return { bytes: sent.length + answer.length, answer };
}
