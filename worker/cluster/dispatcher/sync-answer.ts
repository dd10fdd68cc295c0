import { IDLE_SYNC_MS } from "../../../schemas/protocol/doorbell.ts";
import type { LogRequest } from "../../../schemas/protocol/logs.ts";
import type { PeerPages } from "../../../schemas/protocol/mesh.ts";
import {
  type PullRequest,
  SYNCS_PER_LEASE,
  type SyncAnswer,
  type SyncRequest,
} from "../../../schemas/protocol/sync.ts";
import { meshViewOf } from "../../core/mesh/mesh-view.ts";
import { isMeshOn } from "../../core/mesh/subnets.ts";
import { hash } from "../../core/primitives/hash.ts";
import type { BlobRecord, NodeRecord } from "../../core/state/records.ts";
import type { State } from "../../core/state/state.ts";
import { assignmentsFor, loginFor } from "../../core/sync/assignments.ts";
import { lastSequence } from "./check-in.ts";

export interface KeyIds {
  /** The key that signed the node's token. */
  signedWith: string;
  all: string[];
}

export interface SealedSection {
  hash: string;
  blobs: BlobRecord[];
}

/** An answer whose values the Worker has yet to decrypt. */
export interface SealedAnswer extends Omit<SyncAnswer, "secrets" | "configs"> {
  secrets?: SealedSection | undefined;
  configs?: SealedSection | undefined;
}

export interface Outcome {
  answer: SealedAnswer;
  /** How long the answer may wait for news; 0 if it has some. */
  holdMs: number;
}

interface Situation {
  state: State;
  node: NodeRecord;
  request: SyncRequest;
  keys: KeyIds;
  logs: LogRequest[];
  pulls: PullRequest[];
  hasDoorbell: boolean;
  now: number;
}

const EMPTY = "0";

/** News mostly changes the report within this, and then one sync both reports and shows that the news is held. */
const ACKNOWLEDGE_WITHIN_MS = 250;

/** A section's hash, if the agent doesn't hold it. Holding none counts as holding an empty one. */
function unheld(ids: string[], heldHash = EMPTY, salt: string[] = []): string | undefined {
  const current = ids.length === 0 ? EMPTY : hash([...ids, ...salt].join());
  return current === heldHash ? undefined : current;
}

function requestSection<Request extends { id: string }>(requests: Request[], heldHash: string | undefined) {
  const ids = requests.map(({ id }) => id);
  const sectionHash = unheld(ids, heldHash);
  return sectionHash === undefined ? undefined : { hash: sectionHash, requests };
}

/** What to tell an agent now, whether its request has just come or has been held. */
export function respond({ state, node, request, keys, logs, pulls, hasDoorbell, now }: Situation): Outcome {
  const { heartbeatMs, spreadMs } = state.timings;
  const { holds, reportHash, waitMs = Infinity } = request;
  const longestMs = Math.min(heartbeatMs, waitMs);
  if (node.session?.id !== request.session || request.sequence < lastSequence(state, node)) return stale(state);
  if (reportHash === undefined || state.reports.get(node.id)?.hash !== reportHash) {
    // An agent that has no report yet will interrupt the wait as soon as it has one.
    return { answer: { status: "send-report", heartbeatMs, spreadMs }, holdMs: reportHash ? 0 : longestMs };
  }

  const assigned = assignmentsFor(state, node.id);
  const logins = pulls.flatMap(({ image }) => loginFor(state, image)?.id ?? []);
  const needed = { secrets: [...new Set([...assigned.secrets, ...logins])].sort(), configs: assigned.configs };
  const values = (kind: "secrets" | "configs") => {
    // With the keys in the hash, a value that couldn't be opened is sent again once its key is back.
    const sectionHash = unheld(needed[kind], holds[kind], keys.all);
    return sectionHash && { hash: sectionHash, blobs: needed[kind].flatMap((id) => state.blobs.get(id) ?? []) };
  };
  const sections = {
    assignments: assigned.assignments.hash === holds.assignments ? undefined : assigned.assignments,
    secrets: values("secrets") || undefined,
    configs: values("configs") || undefined,
    logs: requestSection(logs, holds.logs),
    pulls: requestSection(pulls, holds.pulls),
    ...meshSections(state, node.id, holds),
  };
  const hasNews = Object.values(sections).some(Boolean);
  const dueInMs = Math.min(Math.floor(assigned.fenceAfterMs / SYNCS_PER_LEASE), Math.max(0, assigned.provesAt - now));
  const answer = { status: "synced", heartbeatMs, spreadMs, ...sections } as const;
  if (hasDoorbell) {
    const idleMs = Math.min(dueInMs, hasNews ? ACKNOWLEDGE_WITHIN_MS : IDLE_SYNC_MS);
    return { answer: { ...answer, idleMs }, holdMs: 0 };
  }
  // An agent that names a doorbell expects no wait, and must learn at once that we don't have it.
  return { answer, holdMs: hasNews || request.report || request.doorbell ? 0 : Math.min(longestMs, dueInMs) };
}

function meshSections(
  state: State,
  nodeId: string,
  holds: SyncRequest["holds"],
): Pick<SyncAnswer, "network" | "peers"> {
  const meshView = meshViewOf(state);
  // Without a view, the answer would tell every agent to take its tunnel down.
  if (!meshView && isMeshOn(state)) return {};
  const networkHash = meshView?.hashFor(nodeId);
  const pages = networkHash === undefined ? undefined : meshView?.peers.pages;
  const peers: PeerPages = {};
  for (const page of Object.keys(holds.peers ?? {})) if (!pages?.has(page)) peers[page] = { hash: EMPTY, peers: [] };
  for (const [page, content] of pages ?? []) if (holds.peers?.[page] !== content.hash) peers[page] = content;
  const isHeld = (networkHash ?? EMPTY) === (holds.network ?? EMPTY);
  return {
    network: isHeld ? undefined : (meshView?.sectionFor(nodeId) ?? { hash: EMPTY }),
    peers: Object.keys(peers).length === 0 ? undefined : peers,
  };
}

/** Differs when a node has cause to sync. A change of keys needs no ring: it comes by a deploy, which drops the sockets. */
export function newsFor(state: State, nodeId: string, requests: { id: string }[]): string {
  const { assignments, secrets, configs, provesAt } = assignmentsFor(state, nodeId);
  const { downAfter } = state.cluster.settings;
  const meshView = meshViewOf(state);
  const mesh = [meshView?.hashFor(nodeId), meshView?.peers.hash];
  return hash([assignments.hash, secrets, configs, requests.map(({ id }) => id), mesh, provesAt, downAfter].join(" "));
}

export const stale = ({ timings }: State): Outcome => ({
  answer: { status: "stale", heartbeatMs: timings.heartbeatMs },
  holdMs: 0,
});
