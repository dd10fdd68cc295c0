import type { ClusterClock } from "../clock/cluster-clock.ts";
import type { Platform } from "../platform/platform.ts";
import type { TransferStore } from "../storage/transfer-store.ts";

/** An alarm this late is taken for lost. Otherwise no later one would ever be set. */
const LOST_AFTER_MS = 60_000;

/** The object's one durable alarm. Whatever it is set for, it also rings when a transfer expires. */
export class Alarm {
  /** How late it last fired. */
  latenessMs = 0;
  /** Undefined while we don't know what the platform has. */
  #at: number | undefined;
  /** Cluster time leaves out our own absence, which is much of what makes an alarm late. */
  #wallAt = Infinity;

  constructor(
    private readonly platform: Pick<Platform, "now" | "setAlarm">,
    private readonly clock: Pick<ClusterClock, "wallClock">,
    private readonly transfers: Pick<TransferStore, "nextExpiry">,
  ) {}

  /** Infinity cancels it. */
  set(wanted: number): void {
    const time = Math.min(wanted, this.transfers.nextExpiry);
    if (time === this.#at) return;
    this.platform.setAlarm(time === Infinity ? null : time);
    this.#at = time;
    this.#wallAt = this.clock.wallClock.at(time);
  }

  /** Setting the alarm is a billed write, so it is only ever brought forward; an early one does no harm. */
  ringBy(time: number): void {
    const pending = this.#at ?? Infinity;
    this.set(pending < this.platform.now() - LOST_AFTER_MS ? time : Math.min(time, pending));
  }

  /** A transfer has been stored. */
  coverTransfers(): void {
    this.set(this.#at ?? this.platform.now());
  }

  fired(): void {
    const now = this.platform.now();
    const latenessMs = this.clock.wallClock.at(now) - this.#wallAt;
    if (latenessMs >= 0) this.latenessMs = latenessMs;
    this.forget();
  }

  /** The next `set` reaches the platform, whatever its time. */
  forget(): void {
    this.#at = undefined;
    this.#wallAt = Infinity;
  }
}
