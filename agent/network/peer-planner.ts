import type { Peer } from "../../schemas/protocol/mesh.ts";
import type { PeerState } from "./wireguard.ts";

/** WireGuard repeats a handshake every five seconds, so each address gets at least one. */
const TRIAL_MS = 5_500;
/** Both of a new peer's addresses have had their turn by then. */
const FIRST_ANSWER_MS = 12_000;
/** Keepalives aren't answered, and may flow one way only. Data is, within ten seconds. */
const PROBE_AFTER_MS = 30_000;
/** Time for a probe to go unanswered, and for the handshakes that follow. */
const SILENCE_MS = 60_000;
/** WireGuard gives a session up after this long. */
const SESSION_MS = 180_000;

interface Contact {
  /** Its addresses and port. */
  advertised: string;
  receivedBytes: number;
  /** When it was last heard, or else added. */
  since: number;
  hasAnswered: boolean;
  trials: number;
  triedAt: number;
}

export interface Plan {
  remove: string[];
  /** With `address`, the endpoint is set too. */
  set: { peer: Peer; address?: string | undefined }[];
  probe: Peer[];
  /** Sorted names. */
  unreachable: string[];
  /** Some peer is new, and has neither answered nor been given up on. */
  isWaiting: boolean;
}

/** Decides what to tell WireGuard about peers, and which of them don't answer. It does no I/O. */
export class PeerPlanner {
  #contacts = new Map<string, Contact>();

  /** @param date For comparing with the dates of handshakes. */
  plan(peers: Peer[], held: ReadonlyMap<string, PeerState>, now: number, date: number): Plan {
    const plan: Plan = { remove: [], set: [], probe: [], unreachable: [], isWaiting: false };
    const planner = new Map<string, Contact>();
    for (const peer of peers) {
      const state = held.get(peer.publicKey);
      const contact = this.#update(peer, state, now, date);
      planner.set(peer.publicKey, contact);

      const silentMs = now - contact.since;
      const isLost = silentMs >= (contact.hasAnswered ? SILENCE_MS : FIRST_ANSWER_MS);
      if (isLost) plan.unreachable.push(peer.node);
      else if (!contact.hasAnswered) plan.isWaiting = true;
      else if (silentMs >= PROBE_AFTER_MS) plan.probe.push(peer);

      // An endpoint that works is left alone: WireGuard has learnt it from the peer's packets, and knows better.
      const isSought = isLost || !contact.hasAnswered;
      if (!state || (isSought && now - contact.triedAt >= TRIAL_MS)) {
        const addresses = [peer.address, peer.publicAddress ?? peer.address];
        plan.set.push({ peer, address: addresses[contact.trials++ % addresses.length] });
        contact.triedAt = now;
      } else if (state.allowed !== peer.subnet) {
        plan.set.push({ peer });
      }
    }
    this.#contacts = planner;
    plan.remove = [...held.keys()].filter((key) => !planner.has(key));
    plan.unreachable.sort();
    return plan;
  }

  #update(peer: Peer, state: PeerState | undefined, now: number, date: number): Contact {
    const advertised = [peer.address, peer.publicAddress, peer.port].join();
    const receivedBytes = state?.receivedBytes ?? 0;
    const hasSession = state !== undefined && date - state.handshakeAt < SESSION_MS;
    const fresh = { advertised, receivedBytes, since: now, hasAnswered: hasSession, trials: 0, triedAt: -Infinity };
    const known = this.#contacts.get(peer.publicKey);
    // An interface that was made anew has to find its peers again.
    if (!known || (!state && known.hasAnswered)) return fresh;
    // Bytes alone aren't enough: a peer that never hears us still sends its half of the handshake.
    if (hasSession && receivedBytes !== known.receivedBytes) return fresh;
    if (advertised === known.advertised) return known;
    // It may have moved, so it is probed at once, and has no longer to answer than a new peer.
    const since = known.hasAnswered ? Math.min(known.since, now + FIRST_ANSWER_MS - SILENCE_MS) : known.since;
    return { ...known, advertised, since, trials: 0, triedAt: -Infinity };
  }
}
