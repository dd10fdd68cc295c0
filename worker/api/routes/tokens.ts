import * as z from "zod";
import { Identity, NewToken, Token, TokenCreate } from "../../../schemas/api/token.ts";
import { Id } from "../../../schemas/primitives/text.ts";
import { forward } from "../http/forward.ts";
import { body, CLUSTER, InCluster, json, NO_CONTENT, route, router } from "../http/route.ts";
import { signToken } from "../http/tokens.ts";

export const tokenRoutes = router();

tokenRoutes.openapi(
  route("any", {
    method: "get",
    path: "/v1/identity",
    operationId: "identity",
    summary: "Show what the token is",
    responses: { 200: json(Identity) },
  }),
  async (c) => {
    const { grant } = c.var.caller;
    // Only its cluster knows whether a token was revoked.
    if (grant) await forward(c, "getCluster");
    return c.json({ role: grant?.role ?? "admin", cluster: grant?.cluster ?? null }, 200);
  },
);

tokenRoutes.openapi(
  route("admin", {
    method: "get",
    path: `${CLUSTER}/tokens`,
    operationId: "listTokens",
    summary: "List the tokens that are in force",
    request: { params: InCluster },
    responses: { 200: json(z.array(Token)) },
  }),
  async (c) => c.json(await forward(c, "listTokens"), 200),
);

tokenRoutes.openapi(
  route("admin", {
    method: "post",
    path: `${CLUSTER}/tokens`,
    operationId: "createToken",
    summary: "Create a token",
    request: { params: InCluster, body: body(TokenCreate) },
    responses: { 201: json(NewToken) },
  }),
  async (c) => {
    const { clusterId, token } = await forward(c, "createToken", {
      ...c.req.valid("json"),
      keyId: c.var.keyring.keys[0].id,
    });
    const grant = { cluster: c.var.caller.cluster, clusterId, role: token.role, subject: token.id };
    return c.json({ ...token, token: await signToken(c.var.keyring, grant, token.expiresAt) }, 201);
  },
);

tokenRoutes.openapi(
  route("admin", {
    method: "delete",
    path: `${CLUSTER}/tokens/{id}`,
    operationId: "removeToken",
    summary: "Revoke a token",
    request: { params: InCluster.extend({ id: Id }) },
    responses: NO_CONTENT,
  }),
  async (c) => {
    await forward(c, "removeToken", c.req.valid("param"));
    return c.body(null, 204);
  },
);
