import { LIMITS } from "../../schemas/primitives/limits.ts";
import { PullReceipt, type PullRequest, PullResult, type PullsSection } from "../../schemas/protocol/sync.ts";
import { type Address, call } from "../control-plane/client.ts";
import { backoffMs, sleep } from "../platform/backoff.ts";
import { messageOf, type Platform } from "../platform/platform.ts";
import type { Converger } from "../tasks/converger.ts";

const TIMEOUT_MS = 10_000;
const FIRST_PAUSE_MS = 100;
const MAX_PAUSE_MS = 5_000;

/** Pulls each tag that the control plane lists, once, and tells it the digest. One that it stops listing is given up. */
export class PullRequests {
  /** Of the section that is being served. */
  hash: string | undefined;
  readonly #served = new Map<string, AbortController>();

  constructor(
    private readonly env: Platform,
    private readonly converger: Converger,
    private readonly address: () => Address,
  ) {}

  serve({ hash, requests }: PullsSection): void {
    this.hash = hash;
    for (const [id, serving] of this.#served) {
      if (requests.some((request) => request.id === id)) continue;
      serving.abort();
      this.#served.delete(id);
    }
    for (const request of requests) if (!this.#served.has(request.id)) void this.#answer(request);
  }

  close(): void {
    for (const serving of this.#served.values()) serving.abort();
  }

  async #answer({ id, image }: PullRequest): Promise<void> {
    const serving = new AbortController();
    const { signal } = serving;
    this.#served.set(id, serving);
    const body = await this.#pull(image, signal);
    const request = { route: `pulls/${id}`, body, answer: PullReceipt, timeoutMs: TIMEOUT_MS };
    for (let tries = 1; !signal.aborted; tries++) {
      const reply = await call(this.env.transport, this.address(), request);
      if (reply.ok) return;
      await sleep(this.env.clock, (reply.waitMs ?? 0) + backoffMs(tries, FIRST_PAUSE_MS, MAX_PAUSE_MS), signal);
    }
  }

  async #pull(image: string, signal: AbortSignal): Promise<PullResult> {
    const { observers, inputs } = this.converger;
    const runtime = observers.find(({ runtime }) => runtime.resolve)?.runtime;
    try {
      const found = await runtime?.resolve?.(image, inputs.credentialsFor(image), signal);
      return PullResult.safeParse(found).data ?? { error: "the engine gave no digest for it" };
    } catch (error) {
      return { error: messageOf(error).slice(0, LIMITS.reasonLength) };
    }
  }
}
