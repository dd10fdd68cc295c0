import { JoinAnswer, JoinRequest, SyncAnswer, SyncRequest } from "../../../schemas/sync.ts";
import type { Caller, Grant } from "../../objects/index.ts";
import { unwrap } from "../errors.ts";
import { forward, objectOf } from "../forward.ts";
import { body, CLUSTER, InCluster, json, NO_CONTENT, route, router } from "../route.ts";
import { signToken } from "../tokens.ts";

export const agentRoutes = router();

/** The access `node` admits only signed tokens. */
const grantOf = (caller: Caller) => caller.grant as Grant;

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
    const grant = grantOf(c.var.caller);
    const answer = unwrap<SyncAnswer>(await objectOf(c).sync(grant, c.req.valid("json")));
    const token = c.var.signedWithOldKey ? await signToken(c.var.keyring, grant) : undefined;
    return c.json({ ...answer, token }, 200);
  },
);

agentRoutes.openapi(
  route("node", {
    method: "post",
    path: `${CLUSTER}/leave`,
    operationId: "leave",
    summary: "Leave the cluster, which ends the node's token",
    request: { params: InCluster },
    responses: NO_CONTENT,
  }),
  async (c) => {
    unwrap(await objectOf(c).leave(grantOf(c.var.caller)));
    return c.body(null, 204);
  },
);
