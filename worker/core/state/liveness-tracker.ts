import { Deadlines } from "../primitives/deadlines.ts";
import { lastCallMs, outageGraceMs, type Silence } from "./outage-grace.ts";
import { isAwaited, isLive, type NodeRecord } from "./records.ts";
import type { Timings } from "./timings.ts";

/** What a node's syncs and pings have told. */
export interface Presence {
  /** By a sync or a ping. */
  heardAt: number;
  syncedAt: number;
  sequence: number;
  /** The one that its agent was last told. */
  downAfterMs: number;
  /** Retired tasks that the agent is known to have been told about. */
  told?: ReadonlySet<string> | undefined;
  /** Undefined while it has a doorbell. */
  pollingSince?: number | undefined;
}

/**
 * Knows when each node was last heard, and whether we were listening. Every sync, ping and socket is told to this.
 * None of it is stored, so that a quiet cluster writes nothing.
 */
export class LivenessTracker {
  #presences = new Map<string, Readonly<Presence>>();
  /** When each live node gets its last call, or after that goes down. One may be early, never late. */
  readonly #deadlines = new Deadlines();
  #listeningSince = 0;
  /** The latest moment at which we know that we were there to hear. */
  #awakeAt = 0;
  #lastCallAt = 0;
  #importGraceUntil = 0;

  /** @param loadedAt Silence counts from here for a node of which there is no record. */
  constructor(
    private readonly cluster: { readonly nodes: ReadonlyMap<string, NodeRecord>; readonly timings: Timings },
    private loadedAt: number,
  ) {}

  // What is heard from nodes.

  joined(nodeId: string, now: number): void {
    this.#presences.set(nodeId, beforeFirstSync(now));
  }

  synced(node: NodeRecord, { sequence, told }: Pick<Presence, "sequence" | "told">, now: number): void {
    const pollingSince = (isLive(node) ? this.of(node.id)?.pollingSince : undefined) ?? now;
    const { downAfterMs } = this.cluster.timings;
    this.#set(node.id, { heardAt: now, syncedAt: now, sequence, downAfterMs, told, pollingSince });
  }

  /** Our overload is no fault of the node's, so it still counts as heard. */
  turnedAway(nodeId: string, now: number): void {
    this.#set(nodeId, { ...(this.of(nodeId) ?? beforeFirstSync(now)), heardAt: now });
  }

  pinged(nodeId: string, at: number): void {
    const presence = this.of(nodeId);
    if (presence) this.#set(nodeId, at > presence.heardAt ? { ...presence, heardAt: at } : presence);
  }

  doorbellOpened(nodeId: string): void {
    this.#amend(nodeId, { pollingSince: undefined });
  }

  doorbellClosed(nodeId: string, now: number): void {
    this.#amend(nodeId, { pollingSince: now });
  }

  /** A doorbell has kept this through hibernation. */
  recalled(nodeId: string, presence: Omit<Presence, "told" | "pollingSince">): void {
    this.#set(nodeId, presence);
  }

  forget(nodeId: string): void {
    this.#presences.delete(nodeId);
    this.#deadlines.set(nodeId, Infinity);
  }

  // What is known of our own listening.

  /** A timer of ours has fired. */
  wasAwake(now: number): void {
    this.#awakeAt = now;
  }

  /** We were suspended or starved until now, or the clock has stepped: no fault of the nodes. */
  wasAway(now: number): void {
    this.#listeningSince = now;
  }

  /** Agents have been keeping to the old heartbeat, and mustn't be judged by the new one for that. */
  downAfterChanged(now: number): void {
    this.#listeningSince = now;
    for (const nodeId of this.#presences.keys()) this.#amend(nodeId, { downAfterMs: 0 });
  }

  /** Gives the operator time to point an imported cluster's agents at it. A node's first sync ends its own grace. */
  awaitImportedNodes(until: number, now: number): void {
    if (until <= now) return;
    this.#importGraceUntil = until;
    this.#listeningSince = now;
    for (const node of this.cluster.nodes.values()) {
      if (isLive(node) && isAwaited(node)) this.#set(node.id, { ...beforeFirstSync(now), heardAt: node.lastSeen });
    }
  }

  /**
   * Call it before any node is judged: it puts every deadline off if we may have been away. Returns the nodes that seem
   * to have missed a heartbeat. They must be asked to sync, since a step of the clock makes a live one seem so too.
   */
  lastCall(now: number): string[] {
    const { timings } = this.cluster;
    const graceMs = outageGraceMs(this.#silences(), this.#awakeAt, timings, now);
    this.#lastCallAt = now;
    if (graceMs !== undefined) {
      this.#listeningSince = Math.max(this.#listeningSince, now + graceMs - timings.downAfterMs);
      this.#awakeAt = now;
    }
    const silent: string[] = [];
    for (const [id, { heardAt }] of this.#presences) if (now - heardAt > this.downAfterMsOf(id) / 2) silent.push(id);
    return silent;
  }

  // The answers.

  of(nodeId: string): Readonly<Presence> | undefined {
    return this.#presences.get(nodeId);
  }

  /** No silence counts from before this: our own absence isn't a node's. */
  get listeningSince(): number {
    return this.#listeningSince;
  }

  lastSeen(node: NodeRecord): number {
    return this.of(node.id)?.heardAt ?? node.lastSeen;
  }

  /** A restart forgets when nodes were heard, and a live node's record isn't written for that. */
  knowsLastSeen(node: NodeRecord): boolean {
    return this.of(node.id) ? !isAwaited(node) : !isLive(node) && !node.lastSeenIsOld;
  }

  /** No sync of this node was received later than this. */
  silentSince(node: NodeRecord): number {
    if (!isLive(node)) return node.silentSince ?? node.since;
    return Math.max(this.of(node.id)?.heardAt ?? this.loadedAt, this.#listeningSince);
  }

  /** When the node goes down, unless it is heard. Infinity if it is already down or gone. */
  downAt(node: NodeRecord): number {
    if (!isLive(node)) return Infinity;
    const downAt = this.silentSince(node) + this.downAfterMsOf(node.id);
    return isAwaited(node) ? Math.max(downAt, this.#importGraceUntil) : downAt;
  }

  /** When the cluster shrinks so does `downAfter`, but a node is judged by the one that held when it checked in. */
  downAfterMsOf(nodeId: string): number {
    return Math.max(this.cluster.timings.downAfterMs, this.of(nodeId)?.downAfterMs ?? 0);
  }

  hasDoorbell(node: NodeRecord): boolean {
    const presence = this.of(node.id);
    return isLive(node) && presence !== undefined && presence.pollingSince === undefined;
  }

  /** No node goes down before this. */
  get nextDeadline(): number {
    return this.#deadlines.earliest;
  }

  /** The nodes that may be down by now. Each must be given to `watch` again. */
  takeOverdue(now: number): string[] {
    return this.#deadlines.takeDue(now);
  }

  watch(node: NodeRecord): void {
    const downAt = this.downAt(node);
    const callAt = downAt - lastCallMs(this.cluster.timings.downAfterMs);
    this.#deadlines.set(node.id, this.#lastCallAt < callAt ? callAt : downAt);
  }

  /** For a second copy of the same cluster. */
  copyFrom(other: LivenessTracker): void {
    this.#presences = new Map(other.#presences);
    this.#listeningSince = other.#listeningSince;
    this.#awakeAt = other.#awakeAt;
    this.#lastCallAt = other.#lastCallAt;
    this.#importGraceUntil = other.#importGraceUntil;
    this.loadedAt = other.loadedAt;
  }

  *#silences(): Iterable<Silence> {
    for (const node of this.cluster.nodes.values()) {
      const since = this.silentSince(node);
      yield { since, allowedMs: this.downAt(node) - since };
    }
  }

  #amend(nodeId: string, fields: Partial<Presence>): void {
    const presence = this.of(nodeId);
    if (presence) this.#presences.set(nodeId, { ...presence, ...fields });
  }

  #set(nodeId: string, presence: Presence): void {
    this.#presences.set(nodeId, presence);
    const node = this.cluster.nodes.get(nodeId);
    if (node) this.watch(node);
  }
}

const beforeFirstSync = (now: number): Presence => ({
  heardAt: now,
  syncedAt: 0,
  sequence: 0,
  downAfterMs: 0,
  pollingSince: now,
});
