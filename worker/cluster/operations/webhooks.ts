import type { Webhook } from "../../../schemas/api/webhook.ts";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { RequestError } from "../../common/request-error.ts";
import { ALERTS_KEY } from "../../core/alerts/alerts.ts";
import { enqueue } from "../../core/alerts/message.ts";
import { byText } from "../../core/primitives/format.ts";
import type { WebhookRecord } from "../../core/state/records.ts";
import type { State } from "../../core/state/state.ts";
import { type Context, checkLimit } from "./context.ts";

const webhookView = (
  state: State,
  { name, origin, createdAt, outbox, lastDeliveredAt, lastError }: WebhookRecord,
): Webhook => ({
  name,
  origin,
  createdAt: state.wallClock.timestamp(createdAt),
  pending: outbox.length,
  lastDeliveredAt: lastDeliveredAt === undefined ? null : state.wallClock.timestamp(lastDeliveredAt),
  lastError: lastError ?? null,
});

function findWebhook(state: State, name: string): WebhookRecord {
  const webhook = state.webhooks.get(name);
  if (!webhook) throw new RequestError("not_found", `there is no webhook ${name} in cluster ${state.cluster.name}`);
  return webhook;
}

export const webhookOperations = {
  listWebhooks: ({ state }: Context) =>
    [...state.webhooks.values()].map((webhook) => webhookView(state, webhook)).sort((a, b) => byText(a.name, b.name)),

  createWebhook({ state, now }: Context, given: Pick<WebhookRecord, "name" | "origin" | "sealedTarget">) {
    const { name, origin } = given;
    if (state.webhooks.has(name)) throw new RequestError("name_taken", `webhook ${name} already exists`);
    checkLimit(state.webhooks.size + 1, LIMITS.webhooks, "webhooks in a cluster");
    const webhook = { ...given, createdAt: now, outbox: [] };
    state.putPlain("webhooks", name, webhook);
    state.journal.log({ type: "webhook.created", message: `webhook ${name} was created, for ${origin}` });
    return webhookView(state, webhook);
  },

  testWebhook({ state, now }: Context, { name }: { name: string }) {
    enqueue(state, findWebhook(state, name), { test: [name] }, now);
  },

  removeWebhook({ state }: Context, { name }: { name: string }) {
    state.putPlain("webhooks", findWebhook(state, name).name, undefined);
    if (state.webhooks.size === 0) state.putPlain("alerts", ALERTS_KEY, undefined);
    state.journal.log({ type: "webhook.removed", message: `webhook ${name} was removed` });
  },
};
