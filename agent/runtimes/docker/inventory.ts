import * as z from "zod";
import type { Engine } from "../engine-api/engine.ts";
import { failedAtOf } from "../instance-name.ts";
import type { Instance, Kept, Owner } from "../runtime.ts";
import { EngineLabels, inspect, stateOf } from "./inspect.ts";
import { anonymousVolumesOf, EngineMounts, oneOffSlotOf, ownerFilter, readLabels } from "./labels.ts";

const Listing = z.array(
  z.object({
    Id: z.string().max(128),
    Names: z.array(z.string()).nullish(),
    State: z.string(),
    Labels: EngineLabels,
    Mounts: EngineMounts,
  }),
);

type Status = Pick<Instance, "state" | "exitCode" | "outOfMemory" | "lastRun">;

/**
 * Lists containers, and inspects only those that it must. A list lacks exit codes, and lags
 * behind the engine's own events; an inspection does neither, but costs a request.
 */
export class Inventory {
  /** As of the last list. They are no instances, since no supervisor looks after them. */
  oneOffs: { id: string; slot: string }[] = [];

  readonly #engine: Engine;
  readonly #exits = new Map<string, Status>();
  /** Containers that a list may be wrong about, each with the moment of its last change. */
  readonly #staleIds = new Map<string, number>();
  #moment = 0;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** Notes that a container has changed, or with no id that any may have. */
  markStale(id?: string): void {
    this.#moment++;
    for (const each of id ? [id] : this.#exits.keys()) this.#staleIds.set(each, this.#moment);
  }

  async list(owner: Owner, signal: AbortSignal): Promise<{ instances: Instance[]; kept: Kept[] }> {
    const began = this.#moment;
    const query = { all: "true", filters: JSON.stringify({ label: ownerFilter(owner) }) };
    const listing = await this.#engine.read(Listing, "/containers/json", { query, signal });

    this.oneOffs = listing.flatMap(({ Id: id, Labels }) => {
      const slot = oneOffSlotOf(Labels);
      return slot ? { id, slot } : [];
    });
    const instances: Instance[] = [];
    const kept: Kept[] = [];
    const lagging = new Set<string>();
    for (const { Id: id, Names, State, Labels, Mounts } of listing) {
      const task = readLabels(owner, Labels);
      if (!task) continue;
      const listed = stateOf(State);
      const failedAt = failedAtOf(Names?.[0] ?? "");
      if (failedAt !== undefined) {
        if (listed !== "removing") kept.push({ id, service: task.service, slot: task.slot, failedAt });
        continue;
      }
      const status = this.#known(id, listed) ?? (await this.#inspect(id, signal));
      if (status?.state !== listed) lagging.add(id);
      if (status) instances.push({ id, ...task, ...status, anonymousVolumes: anonymousVolumesOf(Labels, Mounts) });
    }

    for (const [id, moment] of this.#staleIds) if (moment <= began && !lagging.has(id)) this.#staleIds.delete(id);
    this.#exits.clear();
    for (const { id, state, exitCode, outOfMemory, lastRun } of instances) {
      if (state === "exited") this.#exits.set(id, { state, exitCode, outOfMemory, lastRun });
    }
    return { instances, kept };
  }

  #known(id: string, listed: ReturnType<typeof stateOf>): Status | undefined {
    if (this.#staleIds.has(id) || listed === "removing") return undefined;
    return listed === "exited" ? this.#exits.get(id) : { state: listed };
  }

  /** `undefined` for a container that is gone, or going. */
  async #inspect(id: string, signal: AbortSignal): Promise<Status | undefined> {
    const found = (await inspect(this.#engine, id, signal))?.State;
    const state = found && stateOf(found.Status);
    if (!found || !state || state === "removing") return undefined;
    if (state !== "exited") return { state };
    return { state, exitCode: found.ExitCode, outOfMemory: found.OOMKilled, lastRun: found.StartedAt };
  }
}
