import { Deadlines } from "../primitives/deadlines.ts";
import { Groups } from "../primitives/groups.ts";
import { Queues } from "../primitives/queues.ts";

/**
 * What `reconcile` has yet to look at. It only saves work: marking everything gives the same
 * result, which is how a freshly loaded state starts, and what the simulator checks.
 */
export class DirtySet {
  /** Nodes whose status may be out of date. */
  readonly nodes = new Set<string>();
  /** Services whose spec changed. */
  readonly specs = new Set<string>();
  readonly slots = new Set<string>();
  /** Nodes whose report may hold something to adopt. */
  readonly reports = new Set<string>();
  /** Services whose data may need a search, or have been found. */
  readonly searches = new Set<string>();
  /** Nodes that may have become eligible for something. */
  readonly openings = new Set<string>();
  /** Services that may be able to place a waiting slot. */
  readonly services = new Set<string>();
  /** Stacks whose release may have ended. */
  readonly releases = new Set<string>();

  /** By service, the slots that want a task, or a different one, as soon as there is a node for it. */
  readonly waiting = new Groups<string>();
  /** By service, the slots that are serving, and want a different task in their turn. */
  readonly queued = new Queues();

  /** Nodes that run something which can't be adopted as things stand. Their agents soon remove it. */
  readonly strays = new Set<string>();

  /** Services that are waiting for others. */
  readonly gated = new Set<string>();
  /** Stacks whose release may yet succeed. */
  readonly openReleases = new Set<string>();

  /** By service, the steps that have thrown, and when each service is tried again. */
  readonly failedSteps = new Groups<string>();
  readonly retries = new Deadlines();

  readonly nodeDeadlines = new Deadlines();
  readonly slotDeadlines = new Deadlines();
  readonly serviceDeadlines = new Deadlines();

  /** The next deadline that stands even if every node keeps checking in. */
  get nextWork(): number {
    const all = [this.nodeDeadlines, this.slotDeadlines, this.serviceDeadlines, this.retries];
    return Math.min(...all.map(({ earliest }) => earliest));
  }

  markDue(now: number): void {
    for (const id of this.nodeDeadlines.takeDue(now)) this.nodes.add(id);
    for (const id of this.slotDeadlines.takeDue(now)) this.slots.add(id);
    for (const name of this.serviceDeadlines.takeDue(now)) this.services.add(name);
  }

  /** These are few, and depend on so much that they are looked at after any change. */
  markDependents(): void {
    for (const id of this.strays) this.reports.add(id);
    for (const name of this.gated) this.services.add(name);
    for (const stack of this.openReleases) this.releases.add(stack);
  }

  markWaiting(): void {
    this.markDependents();
    for (const service of [...this.waiting.keys(), ...this.queued.keys()]) this.services.add(service);
  }

  /** Puts a slot in one of the two lines, or in neither. */
  line(service: string, slotId: string, line: "waiting" | "queued" | undefined): void {
    if (line !== "waiting") this.waiting.delete(service, slotId);
    if (line !== "queued") this.queued.delete(service, slotId);
    if (!line) return;
    this[line].add(service, slotId);
    this.services.add(service);
  }
}
