import { messageOf, type Platform } from "../platform/platform.ts";
import type { Kept, Needs } from "../runtimes/runtime.ts";
import type { AnonymousVolumes } from "../volumes/anonymous-volumes.ts";
import type { Observer } from "./observer.ts";

const KEEP_MS = 86_400_000;
const MAX_KEPT = 100;
const TIDY_INTERVAL_MS = 300_000;
const RETRY_MS = 10_000;

/** Each slot's last failure, newest first. A job's runs share a slot here, or a schedule could fill the disk. */
export function lastOfEachSlot<T extends Omit<Kept, "id">>(failures: readonly T[]): T[] {
  const last = new Map<string, T>();
  for (const failure of failures.toSorted((a, b) => b.failedAt - a.failedAt)) {
    const key = `${failure.service}/${failure.slot.replace(/\.run\d+$/, "")}`;
    if (!last.has(key)) last.set(key, failure);
  }
  return [...last.values()];
}

function expired(kept: Kept[], date: number): Kept[] {
  const wanted = lastOfEachSlot(kept.filter(({ failedAt }) => date - failedAt < KEEP_MS)).slice(0, MAX_KEPT);
  return kept.filter((one) => !wanted.includes(one));
}

/** Removes what tasks leave behind in one runtime. It needs no timer, since the observer looks often enough. */
export class GarbageCollector {
  #busy = false;
  #dueAt = -Infinity;
  #failure: { message: string; retryAt: number } | undefined;
  #trustFromLook = 0;

  constructor(
    readonly observer: Observer,
    private readonly env: Platform,
    private readonly volumes: AnonymousVolumes,
    /** Whether the runtime held kept containers when it was last seen. */
    public isKeeping: boolean,
    private readonly onChange: () => void,
  ) {}

  /** What keeps it from having removed everything: nothing, a reason, or undefined while it is at work. */
  get obstacles(): string[] | undefined {
    const { latest, health } = this.observer;
    if (health?.error) return this.isKeeping ? [`the containers that were kept for their logs: ${health.error}`] : [];
    if (this.#busy || !latest || latest.look < this.#trustFromLook) return undefined;
    return this.#failure ? [`what tasks left behind: ${this.#failure.message}`] : [];
  }

  /** Something may have lost its last user. */
  hurry(): void {
    this.#dueAt = -Infinity;
    if (this.#failure) this.#failure.retryAt = -Infinity;
  }

  step(now: number, needs: () => Needs, keepNothing: boolean): void {
    const { latest } = this.observer;
    if (this.#busy || !latest || latest.look < this.#trustFromLook) return;
    this.isKeeping = latest.kept.length > 0;
    const unwanted = keepNothing ? latest.kept : expired(latest.kept, latest.date);
    if (this.#failure ? now < this.#failure.retryAt : unwanted.length === 0 && now < this.#dueAt) return;
    this.#dueAt = now + TIDY_INTERVAL_MS;
    void this.#clean(unwanted, needs);
  }

  async #clean(unwanted: Kept[], needs: () => Needs): Promise<void> {
    const { runtime, owner } = this.observer;
    this.#busy = true;
    const errors: unknown[] = [];
    const note = (error: unknown) => void errors.push(error);
    for (const { id } of unwanted) await runtime.remove(id).catch(note);
    if (runtime.volumes) await this.volumes.removeScratch().catch(note);
    await runtime.tidy(owner, needs()).catch(note);

    const message = errors.length > 0 ? messageOf(errors[0]) : undefined;
    if (message && message !== this.#failure?.message) this.env.log("warn", `can't clear up after tasks: ${message}`);
    this.#failure = message === undefined ? undefined : { message, retryAt: this.env.clock.now() + RETRY_MS };
    if (unwanted.length > 0) this.#trustFromLook = this.observer.refresh();
    this.#busy = false;
    this.onChange();
  }
}
