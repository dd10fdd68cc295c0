// A bound on the failures that a CA can hold against a host, whatever restarts, is removed or is tried again.
import type { CertificateRecord, Strike } from "../state/ingress-records.ts";

const HOUR_MS = 3_600_000;

/** Let's Encrypt locks a host out at five. */
export const STRIKES_AN_HOUR = 4;

/** Enough for an operator who goes back and forth between a few CAs. */
const MAX_KEPT = 4 * STRIKES_AN_HOUR;

/** Those that still count, with a new one if it is given. */
export function strikesOf({ strikes = [] }: CertificateRecord, now: number, added?: Strike): Strike[] | undefined {
  const recent = [...strikes, ...(added ? [added] : [])].filter(({ at }) => now < at + HOUR_MS);
  return recent.length > 0 ? recent.sort((a, b) => a.at - b.at).slice(-MAX_KEPT) : undefined;
}

/** Before then, one more failure would be too many. */
export const struckOutUntil = ({ strikes = [] }: CertificateRecord, directory: string) =>
  endOf(strikes.filter(({ source }) => source === directory).at(-STRIKES_AN_HOUR));

export const strikesCountUntil = ({ strikes = [] }: CertificateRecord) => endOf(strikes.at(-1));

const endOf = (strike: Strike | undefined) => (strike ? strike.at + HOUR_MS : 0);
