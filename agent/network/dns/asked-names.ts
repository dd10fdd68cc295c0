import { AskedName, MAX_ASKED_NAMES } from "../../../schemas/protocol/mesh.ts";
import type { Clock } from "../../platform/platform.ts";

/** Less than the two seconds after which the least patient resolvers ask again. */
export const ANSWER_WAIT_MS = 1_500;
/** Names that are looked up together go in one sync. */
const GATHER_MS = 20;
export const FORGET_AFTER_MS = 6 * 3_600_000;
const SWEEP_EVERY_MS = 3_600_000;
const IN_USE_MS = 600_000;

/** A service may ask about this many names that turn out to mean nothing, and earns one more at each interval. */
export const MAX_MISSES = 32;
export const MISS_EVERY_MS = 60_000;

interface Entry {
  usedAt: number;
  isService: boolean;
  /** Until the control plane has said what the name means. */
  open?: { asker: string; answered: Promise<void>; answer: () => void };
}

/** The names that this node wants the control plane to tell it about. */
export class AskedNames {
  /** The least recently used first. */
  readonly #entries = new Map<string, Entry>();
  /** By service: when it will have paid for all its misses. */
  readonly #debts = new Map<string, number>();
  #hasResumed = false;
  #cancelChange: (() => void) | undefined;
  #cancelSweep: (() => void) | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly onChange: () => void,
  ) {}

  /** Sorted, so that using a name doesn't change the report. */
  get names(): string[] {
    return [...this.#entries.keys()].sort();
  }

  touch(name: string): void {
    const entry = this.#entries.get(name);
    if (!entry) return;
    this.#entries.delete(name);
    this.#entries.set(name, { ...entry, usedAt: this.clock.now() });
  }

  /** Ends when there is no more reason to wait for the answer. */
  async ask(name: string, asker: string): Promise<void> {
    if (!this.#entries.has(name) && AskedName.safeParse(name).success && this.#mayMiss(asker) && this.#makeRoom()) {
      this.#charge(asker, MISS_EVERY_MS);
      this.#entries.set(name, { usedAt: this.clock.now(), isService: false, open: this.#open(asker) });
      this.#changed();
    }
    this.touch(name);
    await this.#entries.get(name)?.open?.answered;
  }

  hear(meanings: Record<string, string[]>): void {
    const heard = Object.entries(meanings);
    // Only the first section can hold what an earlier run asked. In later ones, a name that we lack is one we dropped.
    if (!this.#hasResumed) this.#resume(heard.map(([name]) => name));
    for (const [name, services] of heard) {
      const entry = this.#entries.get(name);
      if (!entry) continue;
      entry.isService = services.length > 0;
      if (entry.open && entry.isService) this.#charge(entry.open.asker, -MISS_EVERY_MS);
      entry.open?.answer();
      entry.open = undefined;
    }
  }

  clear(): void {
    for (const { open } of this.#entries.values()) open?.answer();
    this.#entries.clear();
    this.#debts.clear();
    this.#cancelChange?.();
    this.#cancelSweep?.();
    this.#cancelChange = undefined;
    this.#hasResumed = false;
  }

  #resume(names: string[]): void {
    this.#hasResumed = true;
    for (const name of names.filter((name) => AskedName.safeParse(name).success).slice(0, MAX_ASKED_NAMES)) {
      this.#entries.set(name, { usedAt: this.clock.now(), isService: false });
    }
    if (this.#entries.size > 0) this.#changed();
    this.#sweep();
  }

  #open(asker: string): Entry["open"] {
    let answer = () => {};
    const answered = new Promise<void>((resolve) => {
      const cancel = this.clock.setTimer(ANSWER_WAIT_MS, resolve);
      answer = () => {
        cancel();
        resolve();
      };
    });
    return { asker, answered, answer };
  }

  #mayMiss(asker: string): boolean {
    return (this.#debts.get(asker) ?? 0) - this.clock.now() <= (MAX_MISSES - 1) * MISS_EVERY_MS;
  }

  #charge(asker: string, costMs: number): void {
    this.#debts.set(asker, Math.max(this.#debts.get(asker) ?? 0, this.clock.now()) + costMs);
  }

  #makeRoom(): boolean {
    if (this.#entries.size < MAX_ASKED_NAMES) return true;
    const entries = [...this.#entries];
    const spare =
      entries.find(([, { isService }]) => !isService) ??
      entries.find(([, { usedAt }]) => this.clock.now() - usedAt > IN_USE_MS);
    spare?.[1].open?.answer();
    return spare !== undefined && this.#entries.delete(spare[0]);
  }

  #sweep(): void {
    const [now, before] = [this.clock.now(), this.#entries.size];
    for (const [name, { usedAt }] of this.#entries) if (now - usedAt >= FORGET_AFTER_MS) this.#entries.delete(name);
    for (const [asker, paidAt] of this.#debts) if (paidAt <= now) this.#debts.delete(asker);
    if (this.#entries.size < before) this.#changed();
    this.#cancelSweep = this.clock.setTimer(SWEEP_EVERY_MS, () => this.#sweep());
  }

  #changed(): void {
    this.#cancelChange ??= this.clock.setTimer(GATHER_MS, () => {
      this.#cancelChange = undefined;
      this.onChange();
    });
  }
}
