import { DOORBELL, IDLE_SYNC_MS } from "../../schemas/protocol/doorbell.ts";
import { type Address, routeUrl } from "../control-plane/client.ts";
import { backoffMs } from "../platform/backoff.ts";
import type { Platform, Socket } from "../platform/platform.ts";

const CONNECT_TIMEOUT_MS = 10_000;
const FIRST_RETRY_MS = 1_000;

/** An agent that syncs more often than it would ping never gets a pong to show that its socket works. */
const PROVEN_AFTER_MS = 60_000;

/** Why the agent should sync. After `closed`, every other agent may be about to as well. */
export type SyncTrigger = "opened" | "rung" | "closed" | "silent";

/** A socket by which the control plane asks for a sync. It only saves requests: without it, polling does everything. */
export class Doorbell {
  /** Set while it is open. */
  id: string | undefined;
  /** Stands until the next sync is sent. */
  trigger: SyncTrigger | undefined;
  onTrigger = () => {};

  #socket: Socket | undefined;
  /** For the next attempt to open it, or for a pong. */
  #cancelTimer: (() => void) | undefined;
  #failures = 0;
  #openedAt = 0;

  constructor(private readonly env: Platform) {}

  /** Call it after a sync that succeeded. If there is no socket, this tries for one within a while. */
  tend(address: () => Address, spreadMs: number): void {
    if (this.#socket || this.#cancelTimer) return;
    const { clock, random } = this.env;
    const waitMs = this.#failures === 0 ? 0 : backoffMs(this.#failures, FIRST_RETRY_MS, IDLE_SYNC_MS);
    this.#cancelTimer = clock.setTimer(waitMs + random() * (waitMs / 2 + 2 * spreadMs), () => this.#open(address()));
  }

  /** A socket that is only half open would swallow rings, so one that doesn't answer is given up. */
  ping(timeoutMs: number): void {
    if (this.id === undefined) return;
    this.#socket?.send(DOORBELL.ping);
    this.#cancelTimer ??= this.env.clock.setTimer(timeoutMs, () => this.lose("silent", "a ping went unanswered"));
  }

  /** Says that syncs don't get through, though this does. */
  tellOfTrouble(): void {
    if (this.id !== undefined) this.#socket?.send(DOORBELL.trouble);
  }

  lose(trigger: SyncTrigger, why: string): void {
    const wasOpen = this.id !== undefined;
    this.close();
    if (wasOpen && this.env.clock.now() - this.#openedAt >= PROVEN_AFTER_MS) this.#failures = 0;
    // One failure is routine: every deploy of the control plane drops its sockets.
    if (++this.#failures === 2) this.env.log("warn", `polling, which costs more, for want of a doorbell: ${why}`);
    if (wasOpen) this.#setTrigger(trigger);
  }

  close(): void {
    this.#stopTimer();
    this.#socket?.close();
    this.#socket = undefined;
    this.id = undefined;
  }

  #open(address: Address): void {
    this.#stopTimer();
    const id = this.env.randomId();
    this.#socket = this.env.transport.connect({
      url: routeUrl(address, `doorbell?id=${id}`),
      token: address.token,
      timeoutMs: CONNECT_TIMEOUT_MS,
      onOpen: () => {
        this.id = id;
        this.#openedAt = this.env.clock.now();
        this.#setTrigger("opened");
      },
      onText: (text) => {
        if (text === DOORBELL.ring) this.#setTrigger("rung");
        if (text !== DOORBELL.pong) return;
        this.#stopTimer();
        if (this.#failures >= 2) this.env.log("info", "the doorbell works again");
        this.#failures = 0;
      },
      onClose: (why) => this.lose("closed", why),
    });
  }

  #setTrigger(trigger: SyncTrigger): void {
    this.trigger = trigger;
    this.onTrigger();
  }

  #stopTimer(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
  }
}
