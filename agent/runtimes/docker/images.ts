import * as z from "zod";
import type { Template } from "../../../schemas/template.ts";
import type { Engine } from "./engine.ts";
import { allow } from "./errors.ts";

/** Podman says nothing while it fetches or unpacks one layer, however large. */
const PULL_SILENCE_MS = 300_000;

const Progress = z.object({
  error: z.string().optional(),
  errorDetail: z.object({ message: z.string().optional() }).optional(),
});

/** Always with a tag or a digest: asked for a bare name, the engine pulls every tag. */
export function imageOf({ image }: Template): string {
  if (!image) throw new Error("the task has no image");
  return /[:@][^/]*$/.test(image) ? image : `${image}:latest`;
}

interface Pull {
  done: Promise<void>;
  waiters: number;
  cancel: AbortController;
}

/** Fetches absent images. Those who want the same one share a pull, which ends when the last gives up. */
export class Images {
  readonly #engine: Engine;
  readonly #pulls = new Map<string, Pull>();

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  async ensure(image: string, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const pull = this.#pulls.get(image) ?? this.#begin(image);
    pull.waiters++;
    try {
      await unlessAborted(pull.done, signal);
    } finally {
      if (--pull.waiters === 0) {
        this.#pulls.delete(image);
        if (signal.aborted) pull.cancel.abort();
      }
    }
  }

  #begin(image: string): Pull {
    const cancel = new AbortController();
    const pull = { done: this.#fetch(image, cancel.signal), waiters: 0, cancel };
    this.#pulls.set(image, pull);
    return pull;
  }

  async #fetch(image: string, signal: AbortSignal): Promise<void> {
    const path = image.split("/").map(encodeURIComponent).join("/");
    if (await this.#engine.send(`/images/${path}/json`).catch(allow(404))) return;
    try {
      const call = { method: "POST", query: { fromImage: image }, signal, silenceMs: PULL_SILENCE_MS } as const;
      for await (const { error, errorDetail } of await this.#engine.stream(Progress, "/images/create", call)) {
        const failure = errorDetail?.message ?? error;
        if (failure) throw new Error(failure);
      }
    } catch (cause) {
      throw new Error(`can't pull ${image}: ${(cause as Error).message}`, { cause });
    }
  }
}

function unlessAborted(work: Promise<void>, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
