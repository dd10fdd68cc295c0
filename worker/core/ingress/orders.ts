// Decides which certificate is ordered when, and by which node. An order is stored before any node hears of it.
import { soonest } from "../primitives/deadlines.ts";
import type { CertificateRecord, OrderRecord } from "../state/ingress-records.ts";
import { valueKey } from "../state/records.ts";
import { ingressOf } from "../state/routing.ts";
import type { State } from "../state/state.ts";
import { recordFailure } from "./order-results.ts";
import { hasProxy, isRunning, type ProxyTask, proxiesOf } from "./proxies.ts";
import { type Source, sourcesOf } from "./sources.ts";
import { strikesCountUntil, strikesOf, struckOutUntil } from "./strikes.ts";

const ORDERS_AT_ONCE = 4;
/** An agent gives up well before this. */
const ORDER_MS = 600_000;
/** How long orders wait for a proxy that is on its way up. */
const START_MS = 120_000;
/** Kept until they expire, so that a domain which comes back needs no order. */
const MAX_UNUSED = 100;

/** When the host next needs an order. */
function wantedAt(state: State, { issued, order, failure }: CertificateRecord, source: Source): number {
  if (order) return Infinity;
  if (failure) return failure.retryAt;
  return issued?.source === source.id ? state.wallClock.toClusterTime(issued.renewsAt ?? Infinity) : 0;
}

/** When it may have one, if the CA's limit makes that later. */
export function postponedUntil(state: State, record: CertificateRecord, source: Source, now: number) {
  const until = source.secret ? 0 : struckOutUntil(record, source.id);
  return until > Math.max(now, wantedAt(state, record, source)) ? until : undefined;
}

/** Returns when to look again, if nothing else changes. */
export function reviewOrders(state: State, now: number): number {
  const ingress = ingressOf(state);
  const sources = ingress ? sourcesOf(state, ingress) : new Map<string, Source>();
  for (const [host, record] of [...state.certificates]) dropOutdated(state, host, record, sources.get(host), now);
  const expiries = ingress ? removeUnused(state, sources, now) : [];
  const timeOf = ([host, source]: [string, Source]) => {
    const record = state.certificates.get(host) ?? {};
    return postponedUntil(state, record, source, now) ?? wantedAt(state, record, source);
  };
  // What has failed goes last, so that it keeps nothing else waiting.
  const due = [...sources].filter((entry) => timeOf(entry) <= now).sort((a, b) => timeOf(a) - timeOf(b));
  const heldUntil = due.length > 0 ? placeOrders(state, due, now) : undefined;
  const deadlines = Array.from(state.certificates.values(), ({ order }) => order?.deadline);
  return soonest(now, [heldUntil, ...deadlines, ...expiries, ...Array.from(sources, timeOf)]);
}

function dropOutdated(state: State, host: string, old: CertificateRecord, source: Source | undefined, now: number) {
  const { issued, order, failure } = old;
  if (order && now >= order.deadline) {
    const node = state.nodes.get(order.nodeId)?.name ?? "its node";
    recordFailure(state, host, { refusal: `${node} didn't say how the order ended` }, now);
    return;
  }
  const isOpen = order && order.source === source?.id && isAttended(state, order);
  // Its node may not hear of this, and so may ask the CA at any time until it gives up.
  const strike = order && !isOpen ? { source: order.source, at: order.deadline } : undefined;
  const isSecretGone = issued?.secret && !state.values.has(valueKey({ kind: "secret", name: issued.secret }));
  const record = {
    issued: isSecretGone && !source ? undefined : issued,
    order: isOpen ? order : undefined,
    // A domain that is removed and added again doesn't escape its back-off.
    failure: (source ? failure?.source === source.id : now < (failure?.insistAt ?? 0)) ? failure : undefined,
    strikes: strikesOf(old, now, strike),
  };
  if (record.issued !== issued || record.order !== order || record.failure !== failure)
    state.putPlain("certificates", host, Object.values(record).some(Boolean) ? record : undefined);
}

function isAttended(state: State, { nodeId, session }: OrderRecord): boolean {
  const node = state.nodes.get(nodeId);
  return hasProxy(state, nodeId) && node?.status !== "down" && node?.session?.id === session;
}

/** Returns when those that stay expire. */
function removeUnused(state: State, sources: Map<string, Source>, now: number): number[] {
  const keptUntil = (record: CertificateRecord) => {
    const { issued, failure } = record;
    const expiresAt = issued?.renewsAt === undefined ? 0 : state.wallClock.toClusterTime(issued.expiresAt);
    return Math.max(expiresAt, failure?.insistAt ?? 0, strikesCountUntil(record));
  };
  const unused = [...state.certificates].filter(([host]) => !sources.has(host));
  unused.sort(([, a], [, b]) => keptUntil(b) - keptUntil(a));
  return unused.flatMap(([host, record], index) => {
    if (index < MAX_UNUSED && now < keptUntil(record)) return keptUntil(record);
    state.putPlain("certificates", host, undefined);
    return [];
  });
}

function startingUntil({ status: { state, reported }, createdAt }: ProxyTask): number {
  const isStarting = (state === "starting" || state === "pending") && !reported?.failures && !reported?.blockedPort;
  return isStarting ? createdAt + START_MS : 0;
}

/** Returns the time until which they wait for proxies to start, if they do. */
function placeOrders(state: State, due: [string, Source][], now: number): number | undefined {
  const proxies = proxiesOf(state, now).filter(({ status }) => status.state !== "lost");
  const running = proxies.filter(isRunning);
  const heldUntil = Math.max(0, ...proxies.map(startingUntil));
  let open = [...state.certificates.values()].filter(({ order }) => order).length;
  for (const [host, source] of due) {
    const record = state.certificates.get(host);
    const { tries = 0, insistAt = 0 } = record?.failure ?? {};
    // Each try is another node's, in case one can't reach the CA.
    const node = running[tries % running.length]?.node;
    if (!node || (now < heldUntil && !source.secret) || open++ >= ORDERS_AT_ONCE) continue;
    const insist = running.length === proxies.length && now >= insistAt;
    const taker = { nodeId: node.id, session: node.session?.id };
    const order = { id: state.drawId(), ...taker, source: source.id, insist, deadline: now + ORDER_MS };
    state.putPlain("certificates", host, { ...record, order });
  }
  return heldUntil;
}
