// What Cloudflare does and the local runtime doesn't. The objects share the tests' isolate, so spies reach them too.
import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { onTestFinished, vi } from "vitest";
import { MusterClient } from "../../client/index.ts";
import worker from "../index.ts";

export const HOSTED_URL = "https://muster.example";

type Quota = "Worker requests" | "volume of requests" | "duration" | "rows read" | "rows written";

const exceeded = (quota: Quota) => new Error(`Exceeded allowed ${quota} in Durable Objects free tier.`);

const errorPage = (status: number, code: number) => new Response(`error code: ${code}`, { status });

const WRITES = /^\s*(?:INSERT|UPDATE|DELETE|CREATE)\b/i;

class Hosted {
  /** The quota of the free plan that is used up, if any. */
  spent: Quota | undefined;
  /** What the Worker or an object has fetched from a name. Each is answered with 204. */
  readonly outbound: Request[] = [];
  /** Each call from the Worker to an object. */
  readonly calls: { name: string; method: string; locationHint: string | undefined }[] = [];
  /** What the objects lack, as they may for some minutes after a deploy. */
  unknownMethods: string[] = [];

  /** How far the true time has leapt, while nothing ran. */
  frozenMs = 0;

  constructor(readonly variables: object) {}

  /** A request from the internet. */
  readonly fetch = async (url, init?): Promise<Response> => {
    const request = new Request(url, init);
    // The Browser Integrity Check, on a custom domain.
    if (!request.headers.has("user-agent")) return errorPage(403, 1010);
    if (this.spent === "Worker requests") return errorPage(429, 1027);
    request.headers.set("cf-connecting-ip", "192.0.2.7");
    const [CLUSTER, DIRECTORY] = [env.CLUSTER, env.DIRECTORY].map((namespace) => this.#metered(namespace));
    return worker.fetch(request, { ...env, ...this.variables, CLUSTER, DIRECTORY });
  };

  /** As an agent sends it. */
  post(path: string, token: string, body: unknown): Promise<Response> {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json", "user-agent": "test" };
    return this.fetch(new URL(path, HOSTED_URL), { method: "POST", headers, body: JSON.stringify(body) });
  }

  client(cluster?: string, token = env.MUSTER_ADMIN_TOKEN): MusterClient {
    return new MusterClient({ url: HOSTED_URL, token, cluster, fetch: this.fetch });
  }

  #metered(namespace) {
    const call = async (name: string, options, method: string, args: unknown[]) => {
      this.calls.push({ name, method, locationHint: options?.locationHint });
      if (this.spent === "volume of requests" || this.spent === "duration") throw exceeded(this.spent);
      const stub = namespace.getByName(name, options);
      return stub[this.unknownMethods.includes(method) ? `${method}Unknown` : method](...args);
    };
    const getByName = (name: string, options) =>
      new Proxy(
        {},
        {
          get:
            (_, method: string) =>
            (...args) =>
              call(name, options, method, args),
        },
      );
    return { getByName };
  }
}

/** From now on the clock never reads later than the time at which a pending or running timer is due. */
export function clampClock(hosted: Hosted): void {
  const [{ now }, { setTimeout, clearTimeout }] = [Date, globalThis];
  const dueAt = new Map<unknown, number>();
  vi.spyOn(Date, "now").mockImplementation(() => Math.min(now() + hosted.frozenMs, ...dueAt.values()));
  vi.spyOn(globalThis, "clearTimeout").mockImplementation((timer) => {
    dueAt.delete(timer);
    clearTimeout(timer);
  });
  vi.spyOn(globalThis, "setTimeout").mockImplementation((callback, delayMs = 0) => {
    const time = Date.now() + delayMs;
    const run = () => {
      callback();
      dueAt.delete(timer);
    };
    const timer = setTimeout(run, time - now() - hosted.frozenMs);
    dueAt.set(timer, time);
    return timer;
  });
}

/** Puts the Worker on Cloudflare until the test ends. */
export async function onCloudflare(variables = {}): Promise<Hosted> {
  const hosted = new Hosted(variables);
  onTestFinished(() => void vi.restoreAllMocks());

  vi.spyOn(globalThis, "fetch").mockImplementation(async (url, init) => {
    const request = new Request(url, init);
    if (/^\d+\.\d+\.\d+\.\d+$|:/.test(new URL(request.url).hostname)) return errorPage(403, 1003);
    hosted.outbound.push(request);
    return new Response(null, { status: 204 });
  });

  const sql = await runInDurableObject(env.DIRECTORY.getByName("directory"), (_, { storage }) =>
    Object.getPrototypeOf(storage.sql),
  );
  const { exec } = sql;
  vi.spyOn(sql, "exec").mockImplementation(function (query: string, ...bindings) {
    if (hosted.spent === (WRITES.test(query) ? "rows written" : "rows read")) throw exceeded(hosted.spent);
    return exec.call(this, query, ...bindings);
  });
  return hosted;
}
