import * as z from "zod";
import { NewWebhook, Webhook, WebhookCreate } from "../../../schemas/api/webhook.ts";
import { Name } from "../../../schemas/primitives/text.ts";
import { newWebhookSecret, sealTarget } from "../../keys/webhook-target.ts";
import { RequestError, whyUnreachable } from "../../objects/index.ts";
import { forward } from "../http/forward.ts";
import { body, CLUSTER, InCluster, json, NO_CONTENT, route, router } from "../http/route.ts";

export const webhookRoutes = router();

const params = InCluster.extend({ name: Name });

webhookRoutes.openapi(
  route("admin", {
    method: "get",
    path: `${CLUSTER}/webhooks`,
    operationId: "listWebhooks",
    summary: "List webhooks, and how their deliveries are going",
    request: { params: InCluster },
    responses: { 200: json(z.array(Webhook)) },
  }),
  async (c) => c.json(await forward(c, "listWebhooks"), 200),
);

webhookRoutes.openapi(
  route("admin", {
    method: "post",
    path: `${CLUSTER}/webhooks`,
    operationId: "createWebhook",
    summary: "Add a receiver of alerts",
    request: { params: InCluster, body: body(WebhookCreate) },
    responses: { 201: json(NewWebhook) },
  }),
  async (c) => {
    const { name, url } = c.req.valid("json");
    const problem = whyUnreachable(c.env, url);
    if (problem) throw new RequestError("invalid_request", `url: ${problem}`);
    const secret = newWebhookSecret();
    const sealedTarget = await sealTarget(c.var.keyring, name, { url, secret });
    return c.json(
      { ...(await forward(c, "createWebhook", { name, origin: new URL(url).origin, sealedTarget })), secret },
      201,
    );
  },
);

webhookRoutes.openapi(
  route("admin", {
    method: "post",
    path: `${CLUSTER}/webhooks/{name}/test`,
    operationId: "testWebhook",
    summary: "Queue a test message",
    request: { params },
    responses: NO_CONTENT,
  }),
  async (c) => {
    await forward(c, "testWebhook", c.req.valid("param"));
    return c.body(null, 204);
  },
);

webhookRoutes.openapi(
  route("admin", {
    method: "delete",
    path: `${CLUSTER}/webhooks/{name}`,
    operationId: "removeWebhook",
    summary: "Remove a webhook, with its undelivered messages",
    request: { params },
    responses: NO_CONTENT,
  }),
  async (c) => {
    await forward(c, "removeWebhook", c.req.valid("param"));
    return c.body(null, 204);
  },
);
