import { createHash } from "node:crypto";
import type { Converger } from "../../agent/tasks/converger.ts";
import { type Assignments, type ReportedTask, type TaskIdentity, taskKey } from "../../schemas/protocol/sync.ts";
import { LightNetwork } from "./light-network.ts";

const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");

type UsedBySyncLoop = "onChange" | "assign" | "supply" | "renewLeases" | "removeUnassigned" | "proceed" | "report";

/** Stands in for the converger and its engine: what is assigned runs at once, and what isn't is gone at once. */
export class InstantConverger implements Pick<Converger, UsedBySyncLoop> {
  readonly inputs = { holds: {} };
  readonly network = new LightNetwork();
  onChange = () => {};
  readonly #tasks = new Map<string, ReportedTask>();
  #addressesTaken = 0;
  #assigned = new Set<string>();

  assign({ tasks, templates }: Assignments): void {
    this.#assigned = new Set(tasks.map(taskKey));
    for (const task of tasks) {
      const { id, service, slot, specHash, hostPorts, standby } = task;
      const known = this.#tasks.get(taskKey(task));
      this.#tasks.set(taskKey(task), {
        service,
        slot,
        specHash,
        state: standby ? "prepared" : "running",
        containerId: standby ? undefined : (known?.containerId ?? sha256(id)),
        address: known?.address ?? (templates[specHash]?.mesh ? this.#takeAddress() : undefined),
        hostPorts,
        restarts: known?.restarts ?? 0,
        digest: task.digest ?? `sha256:${sha256(templates[specHash]?.image ?? "")}`,
      });
    }
  }

  removeUnassigned(reported: readonly TaskIdentity[]): void {
    for (const key of reported.map(taskKey)) if (!this.#assigned.has(key)) this.#tasks.delete(key);
  }

  /** One of its tasks has crashed and been restarted, which changes the report. */
  restartTask(): void {
    const [task] = this.#tasks.values();
    if (task) this.#tasks.set(taskKey(task), { ...task, restarts: task.restarts + 1 });
    this.onChange();
  }

  report(): ReturnType<Converger["report"]> {
    return { runtimes: [{ name: "docker", healthy: true, version: "28.0.0" }], tasks: [...this.#tasks.values()] };
  }

  proceed(): void {
    this.onChange();
  }

  supply(): void {}

  renewLeases(): void {}

  #takeAddress(): string | undefined {
    return this.network.facts?.subnet?.replace("0/24", String(2 + (this.#addressesTaken++ % 250)));
  }
}
