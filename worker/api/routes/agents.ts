import type { TypedResponse } from "hono";
import * as z from "zod";
import { Id } from "../../../schemas/primitives/text.ts";
import { JoinAnswer, JoinRequest, longestHoldMs, SyncAnswer, SyncRequest } from "../../../schemas/protocol/sync.ts";
import { type Grant, openDoorbell, sync } from "../../objects/index.ts";
import { nodeGrantOf } from "../http/auth.ts";
import { unwrap } from "../http/errors.ts";
import { forward, objectOf } from "../http/forward.ts";
import { unlessBacklogged } from "../http/load-shedding.ts";
import { body, CLUSTER, Flag, InCluster, json, NO_CONTENT, route, router } from "../http/route.ts";
import { signToken } from "../http/tokens.ts";
import { OPEN_SOCKET, requireUpgrade } from "../http/upgrade.ts";

export const agentRoutes = router();

agentRoutes.openapi(
  route("join", {
    method: "post",
    path: `${CLUSTER}/join`,
    operationId: "join",
    summary: "Exchange a join token for a node and its token",
    request: { params: InCluster, body: body(JoinRequest) },
    responses: { 200: json(JoinAnswer) },
  }),
  async (c) => {
    const { clusterId, nodeId } = await forward(c, "join", c.req.valid("json"));
    const grant: Grant = { cluster: c.var.caller.cluster, clusterId, role: "node", subject: nodeId };
    return c.json({ clusterId, nodeId, token: await signToken(c.var.keyring, grant) }, 200);
  },
);

agentRoutes.openapi(
  route("node", {
    method: "post",
    path: `${CLUSTER}/sync`,
    operationId: "sync",
    summary: "Check in, report, and wait up to a heartbeat for assignments",
    request: { params: InCluster, body: body(SyncRequest) },
    responses: { 200: json(SyncAnswer) },
  }),
  async (c) => {
    const grant = nodeGrantOf(c.var.caller);
    const { keyring, keyId } = c.var;
    const keys = { signedWith: keyId, all: keyring.keys.map(({ id }) => id) };
    const request = c.req.valid("json");
    const token = keyId === keyring.keys[0].id ? undefined : await signToken(keyring, grant);
    const fields = { token, seenFrom: c.req.header("cf-connecting-ip") };
    const answer = await unlessBacklogged(grant.cluster, longestHoldMs(request), async (isBacklogged) =>
      unwrap(await sync(c.env, fields, grant, keys, request, isBacklogged)),
    );
    const response = new Response(answer, { headers: { "Content-Type": "application/json" } });
    return response as Response & TypedResponse<SyncAnswer, 200, "json">;
  },
);

agentRoutes.openapi(
  route("node", {
    method: "get",
    path: `${CLUSTER}/doorbell`,
    operationId: "openDoorbell",
    summary: "Open a WebSocket that answers pings, and says when to sync",
    request: { params: InCluster, query: z.object({ id: Id.describe("Random; the next sync names it") }) },
    responses: OPEN_SOCKET,
  }),
  async (c) => {
    requireUpgrade(c.req);
    return unwrap(await openDoorbell(c.env, { grant: nodeGrantOf(c.var.caller), id: c.req.valid("query").id }));
  },
);

agentRoutes.openapi(
  route("node", {
    method: "post",
    path: `${CLUSTER}/leave`,
    operationId: "leave",
    summary: "Leave the cluster, which ends the node's token",
    request: {
      params: InCluster,
      query: z.object({ stopped: Flag.describe("Its tasks are gone, so no lease need be waited out") }),
    },
    responses: NO_CONTENT,
  }),
  async (c) => {
    unwrap(await objectOf(c).leave(nodeGrantOf(c.var.caller), c.req.valid("query").stopped));
    return c.body(null, 204);
  },
);
