// A proxy that makes each side look like a later version to the other.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import * as z from "zod";
import { ErrorBody } from "../../schemas/api/error.ts";
import { LogBatch, LogReceipt } from "../../schemas/protocol/logs.ts";
import { JoinAnswer, JoinRequest, SyncAnswer, SyncRequest } from "../../schemas/protocol/sync.ts";

/** By route, an agent's request and its answer. */
export const MESSAGES: Record<string, [z.ZodType, z.ZodType]> = {
  join: [JoinRequest, JoinAnswer],
  sync: [SyncRequest, SyncAnswer],
  logs: [LogBatch, LogReceipt],
  leave: [z.object({}), z.undefined()],
};

/** Adds a field to every object in the value, at every depth, but to no dictionary. */
function withUnknownFields(schema: unknown, value: unknown): unknown {
  if (value === null || typeof value !== "object") return value;
  const each = (schemaOf: (key: string) => unknown) =>
    Object.fromEntries(Object.entries(value).map(([key, part]) => [key, withUnknownFields(schemaOf(key), part)]));
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodNullable)
    return withUnknownFields(schema.unwrap(), value);
  if (schema instanceof z.ZodArray) return Object.values(each(() => schema.element));
  if (schema instanceof z.ZodRecord) return each(() => schema.valueType);
  if (schema instanceof z.ZodObject) return { ...each((key) => schema.shape[key]), later: { hash: "1", list: [null] } };
  return value;
}

const altered = (schema: unknown, json: string) => json && JSON.stringify(withUnknownFields(schema, JSON.parse(json)));

export async function startNewerPeer(upstream: string) {
  const answered: string[] = [];
  const doorbells: { agent: WebSocket; controlPlane: WebSocket }[] = [];
  const target = (path = "") => `${upstream}${path}${path.includes("?") ? "&" : "?"}later=1`;

  const server = createServer(async (request, response) => {
    const route = request.url?.split(/[/?]/)[4] ?? "";
    const [asked, told] = MESSAGES[route] ?? [];
    try {
      const headers = { authorization: `${request.headers.authorization}`, "content-type": "application/json" };
      const body = altered(asked, await text(request));
      const answer = await fetch(target(request.url), { method: "POST", headers, body });
      answered.push(`${route} ${answer.status}`);
      response.writeHead(answer.status).end(altered(answer.ok ? told : ErrorBody, await answer.text()));
    } catch {
      response.destroy();
    }
  });
  server.on("upgrade", (request, socket, head) => {
    const controlPlane = new WebSocket(target(request.url), {
      headers: { authorization: request.headers.authorization },
    });
    controlPlane.on("error", () => socket.destroy());
    controlPlane.on("open", () =>
      new WebSocketServer({ noServer: true }).handleUpgrade(request, socket, head, (agent) => {
        doorbells.push({ agent, controlPlane });
        for (const [from, to] of [
          [agent, controlPlane],
          [controlPlane, agent],
        ] as const) {
          from.on("message", (data) => to.send(data.toString())).on("close", () => to.terminate());
        }
        agent.on("error", () => {});
        for (const message of ["later", '{"later":1}', Buffer.from([0, 255])]) agent.send(message);
      }),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const { agent } of doorbells) agent.terminate();
    server.close().closeAllConnections();
  });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, answered, doorbells };
}
