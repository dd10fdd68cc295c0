import type { AlertMessage } from "../../../schemas/api/webhook.ts";
import { toMs } from "../../../schemas/primitives/duration.ts";
import { used } from "../../../schemas/spec/fields.ts";
import { soonest } from "../primitives/deadlines.ts";
import { byText, someOf } from "../primitives/format.ts";
import { same } from "../primitives/hash.ts";
import type { AlertsRecord, WebhookRecord } from "../state/records.ts";
import { WHOLE_CLUSTER } from "../state/records.ts";
import type { State } from "../state/state.ts";
import { clusterView } from "../views/cluster.ts";
import { isShort, serviceView } from "../views/services.ts";

export const ALERTS_KEY = "announced";
const NOTHING_ANNOUNCED: AlertsRecord = { nodesDown: [], brake: false, short: [] };

/** A task that crashes in a loop is running now and then, which is no recovery. */
const RECOVER_AFTER_MS = 20_000;

const MAX_OUTBOX = 20;
const MAX_NAMES = 100;

type AlertType = AlertMessage["alerts"][number]["type"];
type News = Partial<Record<AlertType, string[]>>;

/**
 * Compares how things are with what webhooks were last told, and queues one message about the
 * difference. Returns when to look again, if nothing else changes.
 */
export function reviewAlerts(state: State, now: number): number {
  const old = state.alerts.get(ALERTS_KEY) ?? NOTHING_ANNOUNCED;
  const wasDown = new Set(old.nodesDown);
  const nodes = [...state.nodes.values()];
  const isDown = ({ name, status }: (typeof nodes)[number]) =>
    status === "down" || (status === "initializing" && wasDown.has(name));
  const changed = nodes.filter((node) => node.status !== "left" && isDown(node) !== wasDown.has(node.name));

  // Nodes that fail together are found over the span of a heartbeat, and belong in one message.
  const { heartbeatMs, downAfterMs } = state.timings;
  const times = changed.map(({ since }) => since);
  const gatheredAt = Math.min(Math.max(...times) + 1.5 * heartbeatMs, Math.min(...times) + 3 * downAfterMs);
  if (now < gatheredAt) return Math.ceil(gatheredAt);

  const alertAfterMs = toMs(state.cluster.settings.alertAfter);
  const earlier = new Map(old.short.map((entry) => [entry.name, entry]));
  const recoverAfterMs = Math.min(alertAfterMs, RECOVER_AFTER_MS);
  const services = Array.from(state.services.values(), (service) => serviceView(state, service, now));
  const errors = services.flatMap(({ name, error }) => (error === null ? [] : name)).sort();
  if (state.errors.has(WHOLE_CLUSTER)) errors.push(state.cluster.name);
  const short = services
    .flatMap((service): AlertsRecord["short"] => {
      const { name } = service;
      const { since = now, announced = false, wholeSince = now } = earlier.get(name) ?? {};
      if (isShort(service)) return [{ name, since, announced: announced || now >= since + alertAfterMs }];
      return earlier.has(name) && now < wholeSince + recoverAfterMs ? [{ name, since, announced, wholeSince }] : [];
    })
    .sort((a, b) => byText(a.name, b.name));
  const [announced, wereAnnounced] = [announcedIn(short), announcedIn(old.short)];
  const brake = clusterView(state).brake !== null;

  const nodesDown = nodes.flatMap((node) => (isDown(node) ? node.name : [])).sort();
  const next = { nodesDown, brake, short, errors: used(errors) };
  if (!same(next, old)) state.putPlain("alerts", ALERTS_KEY, next);
  const news: News = {
    "error.raised": errors.filter((name) => !old.errors?.includes(name)),
    "brake.on": brake && !old.brake ? [state.cluster.name] : [],
    "node.down": changed.filter(isDown).map(({ name }) => name),
    "service.short": announced.filter((name) => !wereAnnounced.includes(name)),
    "error.cleared": old.errors?.filter((name) => !errors.includes(name)) ?? [],
    "brake.off": !brake && old.brake ? [state.cluster.name] : [],
    "node.back": changed.filter((node) => !isDown(node)).map(({ name }) => name),
    "service.recovered": wereAnnounced.filter((name) => !announced.includes(name) && state.services.has(name)),
  };
  if (Object.values(news).some((names) => names.length > 0)) {
    for (const webhook of [...state.webhooks.values()]) enqueue(state, webhook, news, now);
  }
  return soonest(
    now,
    short.map(({ since, wholeSince }) =>
      wholeSince === undefined ? since + alertAfterMs : wholeSince + recoverAfterMs,
    ),
  );
}

const announcedIn = (short: AlertsRecord["short"]) => short.flatMap(({ name, announced }) => (announced ? name : []));

/** The text holds only names, whose alphabet can't mention anyone or make a link in Slack or Discord. */
function sentence(type: AlertType, names: string[]): string {
  const list = someOf(names);
  const subject = (noun: string, one: string, many: string) =>
    names.length === 1 ? `${noun} ${list} ${one}` : `${names.length} ${noun}s ${many}: ${list}`;
  const sentences: Record<AlertType, string> = {
    "brake.on": "the brake is on: most nodes fell silent together, and their replicas aren't being replaced",
    "error.raised": `an internal error blocks ${list}: see muster status`,
    "error.cleared": `the internal error no longer blocks ${list}`,
    "brake.off": "the brake is off",
    "node.down": subject("node", "is down", "are down"),
    "node.back": subject("node", "is back", "are back"),
    "service.short": subject("service", "is short of its count", "are short of their counts"),
    "service.recovered": subject("service", "has recovered", "have recovered"),
    test: "this is a test",
  };
  return sentences[type];
}

export function enqueue(state: State, webhook: WebhookRecord, news: News, now: number): void {
  const entries = (Object.entries(news) as [AlertType, string[]][]).filter(([, names]) => names.length > 0);
  for (const [, names] of entries) names.sort(byText);
  const cluster = state.cluster.name;
  const text = `Muster cluster ${cluster}: ${entries.map(([type, names]) => sentence(type, names)).join("; ")}`;
  const alerts = entries.map(([type, names]) => ({ type, count: names.length, names: names.slice(0, MAX_NAMES) }));
  const message: AlertMessage = {
    text,
    content: text,
    allowed_mentions: { parse: [] },
    cluster,
    time: state.wallClock.timestamp(now),
    alerts,
  };
  const queued = { id: state.drawId(), body: JSON.stringify(message), attempts: 0, dueAt: now };
  state.putPlain("webhooks", webhook.name, { ...webhook, outbox: [...webhook.outbox, queued].slice(-MAX_OUTBOX) });
}
