// What follows when an order ends: a certificate, or a wait that keeps within the CA's limits.
import type { IssuedCertificate, OrderFailure } from "../../../schemas/protocol/ingress.ts";
import { timestamp } from "../primitives/format.ts";
import { ingressOf } from "../state/routing.ts";
import type { State } from "../state/state.ts";
import { whyOverlapping } from "./overlaps.ts";
import { sourcesOf } from "./sources.ts";
import { strikesOf } from "./strikes.ts";

const MINUTE_MS = 60_000;

/** A try that doesn't get as far as the CA costs next to nothing, so it soon finds a corrected DNS record. */
const FIRST_CHECK_MS = 5_000;
const LAST_CHECK_MS = 5 * MINUTE_MS;

/**
 * After each refusal. Let's Encrypt allows a host five failures an hour. A wait can be cut short once, by DNS coming
 * right, so this makes at most four.
 */
const REFUSAL_DELAYS_MS = [2, 15, 60, 120, 240, 360].map((minutes) => minutes * MINUTE_MS);
const MAX_RETRY_AFTER_MS = 7 * 24 * 60 * MINUTE_MS;

/** As Let's Encrypt advises, however long its certificates come to last. */
const RENEW_AFTER_SHARE = 2 / 3;

/** A certificate as the Worker hands it over. */
export type SealedCertificate = Omit<IssuedCertificate, "pem"> & { sealed: string };

const secretOf = (state: State, source: string) => state.blobs.get(source)?.label.replace("secret ", "");

export function recordCertificate(state: State, host: string, certificate: SealedCertificate, now: number): void {
  const record = state.certificates.get(host) ?? {};
  const { order } = record;
  if (!order) return;
  const { expiresAt, issuer } = certificate;
  const [date, secret] = [state.wallClock.at(now), secretOf(state, order.source)];
  if (expiresAt <= date) {
    recordFailure(state, host, { refusal: `the certificate expired at ${timestamp(expiresAt)}` }, now);
    return;
  }
  const ingress = secret ? ingressOf(state) : undefined;
  const overlap = ingress && whyOverlapping(state, sourcesOf(state, ingress), host, certificate);
  if (overlap) {
    recordFailure(state, host, { error: overlap }, now);
    return;
  }
  const renewsAt = secret ? undefined : Math.ceil(date + (expiresAt - date) * RENEW_AFTER_SHARE);
  const issued = { ...certificate, id: order.id, source: order.source, secret, renewsAt };
  state.putPlain("certificates", host, { issued, strikes: strikesOf(record, now) });
  const message = `${host} has a certificate from ${secret ? `secret ${secret}` : issuer}, until ${timestamp(expiresAt)}`;
  state.journal.log({ type: "certificate.issued", message });
}

export function recordFailure(state: State, host: string, result: OrderFailure, now: number): void {
  const record = state.certificates.get(host) ?? {};
  const { issued, order, failure: last } = record;
  if (!order) return;
  const { misdirected, refusal, error, retryAfterMs = 0 } = result;
  const secret = secretOf(state, order.source);
  const tries = (last?.tries ?? 0) + 1;
  const refusals = (last?.refusals ?? 0) + Number(refusal !== undefined);
  const checkMs = Math.min(FIRST_CHECK_MS * 2 ** (tries - 1), LAST_CHECK_MS);
  const askedMs = Math.min(retryAfterMs, MAX_RETRY_AFTER_MS);
  const refusalMs = Math.max(REFUSAL_DELAYS_MS[Math.min(refusals, REFUSAL_DELAYS_MS.length) - 1] ?? 0, askedMs);
  const isCheap = refusal === undefined || misdirected !== undefined;
  const why = misdirected ?? refusal ?? error ?? "its node gave no reason";
  const reason = secret ? `secret ${secret} can't be used: ${why}` : why;
  const failure = {
    source: order.source,
    reason,
    since: last?.since ?? now,
    tries,
    refusals,
    retryAt: now + (isCheap ? Math.max(checkMs, askedMs) : refusalMs),
    insistAt: refusal === undefined ? (last?.insistAt ?? 0) : now + refusalMs,
  };
  const strike = refusal === undefined ? undefined : { source: order.source, at: now };
  state.putPlain("certificates", host, { issued, failure, strikes: strikesOf(record, now, strike) });
  if (!last || refusal !== undefined) {
    const message = `${host} got no certificate: ${[reason, misdirected && refusal].filter(Boolean).join("; ")}`;
    state.journal.log({ type: "certificate.failed", message });
  }
}
