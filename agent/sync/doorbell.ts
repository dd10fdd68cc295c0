import { DOORBELL, MAX_WAIT_MS } from "../../schemas/protocol/doorbell.ts";
import { type Address, routeUrl } from "../control-plane/client.ts";
import { backoffMs, waitMsOf } from "../platform/backoff.ts";
import type { Platform, Socket } from "../platform/platform.ts";

const CONNECT_TIMEOUT_MS = 10_000;
const FIRST_RETRY_MS = 1_000;
const MAX_RETRY_MS = 5 * 60_000;

/** An agent that syncs more often than it would ping never gets a pong to show that its socket works. */
const PROVEN_AFTER_MS = 60_000;

/** In heartbeats. Even the longer leaves time to sync before the node is down. */
const PONG_TIMEOUT = { usual: 0.5, underLoad: 1.5 };
const UNDER_LOAD_FOR_MS = 60_000;

/** Why the agent should sync. After `closed`, every other agent may be about to as well. */
export type SyncTrigger = "opened" | "rung" | "closed" | "silent";

/** A socket by which the control plane asks for a sync. It only saves requests: without it, polling does everything. */
export class Doorbell {
  /** Set while it is open. */
  id: string | undefined;
  /** Stands until the next sync is sent. */
  trigger: SyncTrigger | undefined;
  onTrigger = () => {};
  /** Its pong is late. Either the socket is only half open, or the control plane is behind. */
  isInDoubt = false;

  #socket: Socket | undefined;
  /** For the next attempt to open it, or for a pong. */
  #cancelTimer: (() => void) | undefined;
  #failures = 0;
  #openedAt = 0;
  /** A 429 forbids opening it before this. */
  #notBefore = 0;
  #excusedUntil = 0;
  #underLoadUntil = 0;

  constructor(private readonly env: Platform) {}

  /** Call it after a sync that succeeded. If there is no socket, this tries for one within a while. */
  tend(address: () => Address, spreadMs: number): void {
    if (this.#socket || this.#cancelTimer) return;
    const { clock, random } = this.env;
    const waitMs = this.#failures === 0 ? 0 : backoffMs(this.#failures, FIRST_RETRY_MS, MAX_RETRY_MS);
    const forbiddenMs = Math.max(0, this.#notBefore - clock.now());
    const delayMs = Math.max(waitMs, forbiddenMs) + random() * (waitMs / 2 + 2 * spreadMs);
    this.#cancelTimer = clock.setTimer(delayMs, () => this.#open(address()));
  }

  /** A late pong calls for one sync, which shows whose fault that is. */
  ping(heartbeatMs: number): void {
    if (this.id === undefined) return;
    this.#socket?.send(DOORBELL.ping);
    const { clock } = this.env;
    const timeoutMs = heartbeatMs * PONG_TIMEOUT[clock.now() < this.#underLoadUntil ? "underLoad" : "usual"];
    this.#cancelTimer ??= clock.setTimer(timeoutMs, () => {
      this.isInDoubt = true;
      this.#setTrigger("silent");
    });
  }

  /** The control plane is behind. The syncs that its late pongs call for would keep it so. */
  allowForLoad(): void {
    this.#underLoadUntil = this.env.clock.now() + UNDER_LOAD_FOR_MS;
  }

  /** A sync was refused. No socket is opened until then, and an open one says why no sync will come. */
  waitUntil(time: number): void {
    if (!this.#socket) this.#stopTimer();
    if (this.id === undefined || time <= this.#excusedUntil) return;
    this.#excusedUntil = this.env.clock.now() + MAX_WAIT_MS;
    this.#socket?.send(DOORBELL.waiting);
  }

  /** A sync has got through, which ends any excuse. */
  synced(): void {
    this.#excusedUntil = 0;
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
        if (this.isInDoubt) this.allowForLoad();
        this.#stopTimer();
        if (this.#failures >= 2) this.env.log("info", "the doorbell works again");
        this.#failures = 0;
      },
      onClose: (why, refusal) => {
        if (refusal) this.#notBefore = this.env.clock.now() + waitMsOf(refusal);
        this.lose("closed", why);
      },
    });
  }

  #setTrigger(trigger: SyncTrigger): void {
    this.trigger = trigger;
    this.onTrigger();
  }

  #stopTimer(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    this.isInDoubt = false;
  }
}
