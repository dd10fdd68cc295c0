import type { Finding, Lookup, Report } from "../../schemas/protocol/sync.ts";
import type { Clock } from "../platform/platform.ts";
import type { Runtime } from "../runtimes/runtime.ts";

/** Someone may be about to create the volume that is asked for. */
const REPEAT_MS = 5_000;

/** Tasks on other nodes wait for this one's answer, and a dead file server never gives one. */
const PATIENCE_MS = 10_000;

/** Looks for the data that the control plane asks about, for as long as it asks. */
export class Lookups {
  readonly #findings = new Map<string, Finding>();
  #wanted: readonly Lookup[] = [];
  #isLooking = false;
  #cancelTimer = () => {};

  constructor(
    private readonly clock: Clock,
    private readonly runtime: Runtime | undefined,
    private readonly onChange: () => void,
  ) {}

  /** Undefined while there is none. */
  get findings(): Report["findings"] {
    const entries = this.#wanted.flatMap(({ id }) => {
      const finding = this.#findings.get(id);
      return finding ? [[id, finding] as const] : [];
    });
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  }

  assign(lookups: readonly Lookup[] = []): void {
    if (lookups.map(({ id }) => id).join() === this.#wanted.map(({ id }) => id).join()) return;
    this.#wanted = lookups;
    for (const id of this.#findings.keys()) if (!lookups.some((lookup) => lookup.id === id)) this.#findings.delete(id);
    this.#plan(0);
  }

  close(): void {
    this.assign([]);
  }

  #plan(delayMs: number): void {
    this.#cancelTimer();
    if (this.#wanted.length === 0) return;
    this.#cancelTimer = this.clock.setTimer(this.#isLooking ? PATIENCE_MS : delayMs, () => {
      if (!this.#isLooking) return void this.#look();
      for (const { id } of this.#wanted) if (!this.#findings.has(id)) this.#findings.set(id, "unknown");
      this.onChange();
    });
  }

  /** One at a time: a call that hangs takes one of Node's four threads for files, and must not take the others. */
  async #look(): Promise<void> {
    const wanted = this.#wanted;
    this.#isLooking = true;
    this.#plan(PATIENCE_MS);
    for (const lookup of wanted) {
      this.#findings.set(lookup.id, (await this.runtime?.lookUp?.(lookup).catch(() => undefined)) ?? "unknown");
    }
    this.#isLooking = false;
    this.#plan(wanted === this.#wanted ? REPEAT_MS : 0);
    this.onChange();
  }
}
