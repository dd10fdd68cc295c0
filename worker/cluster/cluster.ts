import {
  type Changes,
  type ClusterCreate,
  type Cluster as ClusterView,
  DEFAULT_CLUSTER,
  DEFAULT_SETTINGS,
} from "../../schemas/api/cluster.ts";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import type { LogBatch, LogPage, LogReceipt } from "../../schemas/protocol/logs.ts";
import { Refusal, type Result } from "../common/request-error.ts";
import { setStatus } from "../core/nodes/failure-detector.ts";
import { removeNode } from "../core/orchestrator/node-removal.ts";
import { State } from "../core/state/state.ts";
import { clusterView } from "../core/views/cluster.ts";
import { admit, admitNode, type Caller, type Grant } from "./access/admit.ts";
import { Backups } from "./backup/backups.ts";
import { Switchboard } from "./dispatcher/dispatcher.ts";
import { LogRelay } from "./dispatcher/log-relay.ts";
import { Doorbells } from "./doorbell/doorbells.ts";
import { withUpdate } from "./operations/cluster.ts";
import { type Input, type Operation, type Output, operations } from "./operations/index.ts";
import { HeldRequests, type Reply } from "./platform/long-polls.ts";
import type { Platform } from "./platform/platform.ts";
import { Keeper } from "./transactions/transactions.ts";

/**
 * One cluster's control plane: every input that it takes. It is synchronous, so no input ever sees
 * another half done. Those that may wait for news are answered through a callback.
 */
export class Cluster {
  readonly agents: Switchboard;
  readonly backups: Backups;
  readonly #platform: Platform;
  readonly #keeper: Keeper;
  readonly #doorbells: Doorbells;
  readonly #watchers: HeldRequests;
  readonly #logs: LogRelay;
  #cursor: string;

  constructor(platform: Platform) {
    this.#platform = platform;
    this.#doorbells = new Doorbells(platform);
    this.#watchers = new HeldRequests(platform);
    this.#logs = new LogRelay(platform, (nodeId) => this.agents.nudge(nodeId));
    this.#keeper = new Keeper(platform, this.#doorbells, {
      agents: () => this.agents,
      announce: () => this.#announce(),
    });
    this.agents = new Switchboard(platform, this.#keeper, this.#doorbells, this.#logs);
    this.backups = new Backups(platform, this.#keeper, (caller, now) => this.#open(caller, now));
    this.#cursor = platform.randomId();
  }

  /** What is in memory, if anything. Looking here loads and reconciles nothing, so a checker can. */
  get memory(): State | undefined {
    return this.#keeper.state;
  }

  call<O extends Operation>(caller: Caller, operation: O, input: Input<O>): Result<Output<O>> {
    const keeper = this.#keeper;
    return keeper.attempt((now) => {
      const state = this.#open(caller, now);
      this.#doorbells.freshen(state, now);
      const { downAfter } = state.cluster.settings;
      const { store, alarmLatenessMs } = keeper;
      const output = operations[operation]({ state, now, store, alarmLatenessMs, logs: this.#logs }, input);
      keeper.commit(state, now);
      if (state.cluster.settings.downAfter !== downAfter) this.agents.releaseAll();
      return output;
    });
  }

  create(request: ClusterCreate): Result<ClusterView> {
    return this.#keeper.attempt((now) => {
      if (this.#keeper.load(now)) throw new Refusal("name_taken", `cluster ${request.name} already exists`);
      return clusterView(this.#create(request, now));
    });
  }

  remove(caller: Caller, force: boolean): Result<void> {
    return this.#keeper.attempt((now) => {
      const state = this.#open(caller, now);
      if (!force && state.services.size + state.liveNodeCount > 0) {
        const contents = `${state.services.size} services and ${state.liveNodeCount} live nodes`;
        throw new Refusal("conflict", `cluster ${caller.cluster} has ${contents}: pass --force to stop them all`);
      }
      for (const node of [...state.nodes.values()]) removeNode(state, node, "was removed with its cluster", now);
      this.#keeper.erase(state);
      this.#logs.closeAll();
      this.agents.releaseAll();
      this.#announce();
    });
  }

  /** @param stopped The node's tasks are known to be gone, so nothing need wait for their leases. */
  leave(grant: Grant, stopped: boolean): Result<void> {
    return this.#keeper.attempt((now) => {
      const { state, node } = this.#admitNode(grant, now, { mayHaveLeft: true });
      const left = node.status === "left" ? node : setStatus(state, node, "left", now);
      if (stopped && !left.vacated) state.putNode({ ...left, vacated: true });
      this.#keeper.commit(state, now);
    });
  }

  /** Replies once the cursor differs from the caller's, or after `waitMs`. */
  watch(caller: Caller, cursor: string | undefined, waitMs: number, reply: Reply<Changes>): void {
    const opened = this.#keeper.attempt((now) => {
      this.#open(caller, now);
      if (this.#watchers.size >= LIMITS.watchers) {
        throw new Refusal("unavailable", `${LIMITS.watchers} clients are already waiting for changes`);
      }
    });
    const answer = () => {
      reply(opened.ok ? { ok: true, value: { cursor: this.#cursor } } : opened);
      return true;
    };
    if (opened.ok && cursor === this.#cursor) this.#watchers.hold(this.#platform.randomId(), waitMs, answer);
    else answer();
  }

  readLogs(caller: Caller, id: string, cursor: number, reply: Reply<LogPage>): void {
    this.#logs.whenReadable(id, (final) => {
      const page = this.#keeper.attempt((now) => this.#logs.read(this.#open(caller, now), id, cursor, final, now));
      if (!page.ok) reply(page);
      else if (page.value) reply({ ok: true, value: page.value });
      return !page.ok || page.value !== undefined;
    });
  }

  receiveLogs(grant: Grant, id: string, batch: LogBatch): Result<LogReceipt> {
    return this.#keeper.attempt((now) => ({
      status: this.#logs.receive(this.#admitNode(grant, now).node, id, batch, now),
    }));
  }

  alarm(): void {
    this.#keeper.alarm();
  }

  /** The state for this caller, brought up to `now`, so that a late alarm can't make a read stale. */
  #open(caller: Caller, now: number): State {
    const implicit = caller.cluster === DEFAULT_CLUSTER && !caller.grant;
    const state = admit(
      this.#keeper.load(now) ?? (implicit ? this.#create({ name: DEFAULT_CLUSTER }, now) : undefined),
      caller,
    );
    this.#keeper.commit(state, now);
    return state;
  }

  #admitNode(grant: Grant, now: number, options?: { mayHaveLeft: boolean }) {
    return admitNode(this.#keeper.load(now), this.#keeper.store, grant, options);
  }

  #create({ name, ...update }: ClusterCreate, now: number): State {
    const settings = withUpdate(DEFAULT_SETTINGS, update);
    const state = new State({ id: this.#platform.randomId(), name, createdAt: now, settings, serial: 0 }, now);
    state.journal.log({ type: "cluster.created", message: `cluster ${name} was created` });
    this.#keeper.create(state, now);
    return state;
  }

  #announce(): void {
    this.#cursor = this.#platform.randomId();
    this.#watchers.releaseAll();
  }
}
