import { parseJson } from "../schemas/primitives/json.ts";
import { explainQuotaPage } from "../schemas/primitives/quota.ts";
import { explainTlsFailure } from "../schemas/primitives/tls-failure.ts";
import { controlPlaneUrl } from "../schemas/primitives/url.ts";
import { userAgent } from "../schemas/primitives/version.ts";
import { ApiError, ConnectionError } from "./errors.ts";

/** As much of `fetch` as the client uses. */
export type Fetch = (
  url: URL,
  init: {
    method: string;
    headers: Record<string, string>;
    body: string | Uint8Array<ArrayBuffer> | null;
    redirect: "manual";
    signal: AbortSignal;
  },
) => Promise<Pick<Response, "status" | "text"> & { headers: Pick<Headers, "get"> }>;

export interface HttpOptions {
  url: string;
  token: string;
  /** Allows plain HTTP to hosts other than loopback. */
  insecure?: boolean | undefined;
  fetch?: Fetch | undefined;
}

export interface RequestOptions {
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  /** A body that is sent as it is. */
  bytes?: Uint8Array<ArrayBuffer>;
  signal?: AbortSignal | undefined;
  /** How long the server may hold the request on purpose. */
  holdMs?: number;
  onHeaders?: (headers: Pick<Headers, "get">) => void;
}

const TIMEOUT_MS = 30_000;

/** A browser sends a User-Agent of its own. */
function userAgentHeader(): Record<string, string> {
  const { navigator } = globalThis as { navigator?: { userAgent?: string } };
  return navigator?.userAgent?.startsWith("Mozilla/") ? {} : { "user-agent": userAgent("client") };
}

/** Sends JSON, and turns every way that can fail into an ApiError or a ConnectionError. */
export class Http {
  readonly url: string;
  readonly #token: string;
  readonly #fetch: Fetch;
  /**
   * workerd closes a connection that has idled for five seconds. If either end has stalled, it does so under a request,
   * which looks like a lost answer, so a change couldn't be sent again. A connection is therefore kept only once an
   * answer has come through Cloudflare's edge, which waits for minutes. A browser ignores this, and copes by itself.
   */
  #keepsConnections = false;

  constructor(options: HttpOptions) {
    if (!/^[\x21-\x7e]+$/.test(options.token)) throw new Error("the token is empty, or holds a space or a line break");
    this.url = controlPlaneUrl(options.url, options.insecure ?? false);
    this.#token = options.token;
    this.#fetch = options.fetch ?? ((...request) => fetch(...request));
  }

  async request<T>(method: string, path: string, options: RequestOptions = {}): Promise<T> {
    const { status, text } = await this.#exchange(method, path, options);
    const body = status === 204 ? null : parseJson(text);
    if (status >= 200 && status < 300 && body !== undefined) return body as T;
    const error = (body as { error?: { code?: unknown; message?: unknown } } | undefined)?.error;
    if (typeof error?.code === "string" && typeof error.message === "string") {
      throw new ApiError(status, error.code, error.message);
    }
    const quotaSpent = explainQuotaPage(status, text);
    if (quotaSpent) throw new ApiError(429, "quota_exceeded", quotaSpent);
    throw new ConnectionError(`${this.url} answered HTTP ${status}, but not as Muster does: check the URL`);
  }

  async #exchange(method: string, path: string, options: RequestOptions) {
    const { query = {}, body, bytes, signal, holdMs = 0, onHeaders } = options;
    const url = new URL(this.url + path);
    for (const [key, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(key, String(value));
    const timeout = AbortSignal.timeout(TIMEOUT_MS + holdMs);
    try {
      const response = await this.#fetch(url, {
        method,
        headers: {
          authorization: `Bearer ${this.#token}`,
          "content-type": bytes ? "application/octet-stream" : "application/json",
          ...userAgentHeader(),
          ...(this.#keepsConnections ? {} : { connection: "close" }),
        },
        body: bytes ?? (body === undefined ? null : JSON.stringify(body)),
        redirect: "manual",
        signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
      });
      this.#keepsConnections = response.headers.get("cf-ray") !== null;
      onHeaders?.(response.headers);
      return { status: response.status, text: await response.text() };
    } catch (cause) {
      signal?.throwIfAborted();
      const why = timeout.aborted ? "it didn't answer in time" : rootCause(cause);
      throw new ConnectionError(`can't reach ${this.url}: ${why}`, { cause });
    }
  }
}

function rootCause(error: unknown): string {
  if (error instanceof AggregateError) return rootCause(error.errors[0]);
  if (!(error instanceof Error)) return String(error);
  return explainTlsFailure(error) ?? (error.cause ? rootCause(error.cause) : error.message);
}
