import { LIMITS } from "../../../schemas/primitives/limits.ts";
import type { LogBatch, LogLine, LogPage, LogReceipt, LogRequest, LogsOpen } from "../../../schemas/protocol/logs.ts";
import { RequestError } from "../../common/request-error.ts";
import { isLive, type NodeRecord, visibleTasks } from "../../core/state/records.ts";
import type { State } from "../../core/state/state.ts";
import { LongPolls } from "../platform/long-polls.ts";
import type { Platform } from "../platform/platform.ts";

/** For each reader. A batch is taken while there is less than this, so the most is this and one batch. */
const BUFFER_LENGTH = 256 * 1_024;
const LINE_OVERHEAD = 128;

const HOLD_MS = 2_000;
const SILENT_NODE_MS = 5_000;
const SILENT_READER_MS = 60_000;

interface Source {
  sequence: number;
  heardAt: number;
  caughtUp: boolean;
  error?: string | undefined;
}

interface Reading {
  request: LogRequest;
  sources: Map<string, Source>;
  /** Not yet acknowledged. The first is line number `cursor`. */
  lines: LogLine[];
  cursor: number;
  toldCaughtUp: boolean;
  cancelExpiry(): void;
}

const lengthOf = (lines: LogLine[]) => lines.reduce((sum, { text }) => sum + text.length + LINE_OVERHEAD, 0);

/** Passes log lines from agents to readers, in bounded memory. When a reader falls behind, agents wait. */
export class LogRelay {
  readonly #readings = new Map<string, Reading>();
  readonly #readers: LongPolls;

  constructor(
    private readonly platform: Platform,
    private readonly ring: (nodeId: string) => void,
  ) {
    this.#readers = new LongPolls(platform);
  }

  open(state: State, service: string, selection: LogsOpen, now: number): string {
    if (this.#readings.size >= LIMITS.logReaders) {
      throw new RequestError("unavailable", `${LIMITS.logReaders} clients are already reading logs: try again shortly`);
    }
    const id = this.platform.randomId();
    // A failed container may be on a node that its slot has since left.
    const nodeIds = selection.previous
      ? [...state.nodes.values()].flatMap((node) => (node.status === "left" ? [] : node.id))
      : [...state.slotsOf(service)].flatMap((slot) =>
          visibleTasks(slot).flatMap(({ nodeId }) => (state.nodes.has(nodeId) ? nodeId : [])),
        );
    const sources = new Map(nodeIds.map((nodeId) => [nodeId, { sequence: 0, heardAt: now, caughtUp: false }]));
    const request = { id, service, ...selection };
    this.#readings.set(id, {
      request,
      sources,
      lines: [],
      cursor: 0,
      toldCaughtUp: false,
      cancelExpiry: this.#expire(id),
    });
    for (const nodeId of sources.keys()) this.ring(nodeId);
    return id;
  }

  close(id: string): void {
    const reading = this.#readings.get(id);
    this.#readings.delete(id);
    reading?.cancelExpiry();
    this.#readers.release(id);
    for (const nodeId of reading?.sources.keys() ?? []) this.ring(nodeId);
  }

  closeAll(): void {
    for (const id of [...this.#readings.keys()]) this.close(id);
  }

  /** What this node is being asked for. A reader that follows also gets the nodes that a service reaches later. */
  requestsFor(state: State, node: NodeRecord, now: number): LogRequest[] {
    return [...this.#readings.values()].flatMap(({ request, sources }) => {
      if (
        request.follow &&
        !sources.has(node.id) &&
        [...state.slotsOn(node.id)].some(({ service }) => service === request.service)
      ) {
        sources.set(node.id, { sequence: 0, heardAt: now, caughtUp: false });
      }
      return sources.has(node.id) ? request : [];
    });
  }

  receive(node: NodeRecord, id: string, batch: LogBatch, now: number): LogReceipt["status"] {
    const reading = this.#readings.get(id);
    const source = reading?.sources.get(node.id);
    if (!reading || !source) return "closed";
    source.heardAt = now;
    // Only a repeat of the last is dropped: an agent that has restarted counts from 1 again.
    if (batch.sequence === source.sequence) return "accepted";
    if (lengthOf(reading.lines) >= BUFFER_LENGTH) return "full";
    source.sequence = batch.sequence;
    source.caughtUp ||= batch.caughtUp ?? false;
    source.error = batch.error ?? source.error;
    reading.lines.push(...batch.lines.map((line) => ({ ...line, node: node.name })));
    this.#readers.notify(id);
    return "accepted";
  }

  /** Calls `attempt` now, and again whenever lines come, until it answers or its time is up. */
  whenReadable(id: string, attempt: (final: boolean) => boolean): void {
    if (!attempt(false)) this.#readers.hold(id, HOLD_MS, attempt);
  }

  /** Undefined when there is no news yet, unless `final`. */
  read(state: State, id: string, cursor: number, final: boolean, now: number): LogPage | undefined {
    const reading = this.#readings.get(id);
    if (!reading)
      throw new RequestError(
        "not_found",
        "that reading of logs has ended, or the control plane has restarted: open another",
      );
    reading.cancelExpiry();
    reading.cancelExpiry = this.#expire(id);
    reading.cursor += reading.lines.splice(0, cursor - reading.cursor).length;

    let caughtUp = true;
    const missing: LogPage["missing"] = [];
    for (const [nodeId, source] of reading.sources) {
      const node = state.nodes.get(nodeId);
      const silent = !source.caughtUp && now - source.heardAt >= SILENT_NODE_MS;
      const absence =
        !node || !isLive(node)
          ? `the node is ${node?.status ?? "gone"}`
          : silent
            ? "the node isn't answering"
            : undefined;
      const reason = absence ?? source.error;
      if (node && reason !== undefined) missing.push({ node: node.name, reason });
      caughtUp &&= source.caughtUp || absence !== undefined;
    }
    const isNews = reading.lines.length > 0 || (caughtUp && !(reading.toldCaughtUp && reading.request.follow));
    if (!isNews && !final) return undefined;
    reading.toldCaughtUp = caughtUp;
    return { lines: [...reading.lines], cursor: reading.cursor + reading.lines.length, caughtUp, missing };
  }

  #expire(id: string): () => void {
    return this.platform.setTimer(SILENT_READER_MS, () => this.close(id));
  }
}
