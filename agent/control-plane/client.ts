import type * as z from "zod";
import { describeIssues, ErrorBody } from "../../schemas/api/error.ts";
import { parseJson } from "../../schemas/primitives/json.ts";
import { explainQuotaPage } from "../../schemas/primitives/quota.ts";
import { waitMsOf } from "../platform/backoff.ts";
import { messageOf, type Request, type Transport } from "../platform/platform.ts";

export interface Address {
  url: string;
  cluster: string;
  token: string;
}

export interface Failure {
  ok: false;
  message: string;
  /** Only when Muster itself refused: a proxy's 410 must never pass for "you were removed". */
  code?: string;
  /** Asking again won't help, unless something is changed. */
  definite: boolean;
  /** The next try must not come sooner. */
  waitMs?: number;
}

export type Reply<T> = { ok: true; value: T } | Failure;

export const routeUrl = ({ url, cluster }: Address, route: string) => `${url}/v1/clusters/${cluster}/${route}`;

/** Makes one call. It never rejects, whatever comes back. */
export async function call<T>(
  transport: Pick<Transport, "post">,
  address: Address,
  { route, answer, ...request }: { route: string; answer: z.ZodType<T> } & Omit<Request, "url" | "token">,
): Promise<Reply<T>> {
  const { url, token } = address;
  let response: Awaited<ReturnType<Transport["post"]>>;
  try {
    response = await transport.post({ url: routeUrl(address, route), token, ...request });
  } catch (error) {
    return { ok: false, message: `can't reach ${url}: ${messageOf(error)}`, definite: false };
  }
  const { status, text } = response;
  const waitMs = waitMsOf(response);
  const json = parseJson(text);
  const notMuster = `${url} answered HTTP ${status}, but not as Muster does`;
  if (status >= 200 && status < 300) {
    const parsed = answer.safeParse(json);
    if (parsed.success) return { ok: true, value: parsed.data };
    return { ok: false, message: json ? `${notMuster}: ${describeIssues(parsed.error)}` : notMuster, definite: false };
  }
  const refusal = ErrorBody.safeParse(json).data?.error;
  if (!refusal) {
    const limited = `something in front of ${url} answered HTTP 429, and the agent waits as it asks, for up to a minute`;
    const message = explainQuotaPage(status, text) ?? (waitMs > 0 ? limited : notMuster);
    return { ok: false, message, definite: false, waitMs };
  }
  return { ok: false, ...refusal, definite: status < 500 && status !== 429, waitMs };
}

/** The control plane has a record that this node is no longer a member. */
export const isMembershipEnded = ({ code }: Failure) => code === "node_removed" || code === "node_left";
