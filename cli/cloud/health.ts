import { explainQuotaPage } from "../../schemas/primitives/quota.ts";
import { lightFetch } from "../connection/light-fetch.ts";
import { fieldsOf } from "../system/files.ts";
import { NotYet } from "./retry.ts";

/** The version is undefined until the Worker answers there, and has its secrets. */
export async function healthAt(url: string): Promise<{ version: string | undefined; keepsImages: boolean }> {
  const signal = AbortSignal.timeout(10_000);
  try {
    const request = { method: "GET", headers: {}, body: null, redirect: "manual", signal } as const;
    const response = await lightFetch(new URL("/healthz", url), request);
    const text = await response.text();
    const quotaSpent = explainQuotaPage(response.status, text);
    if (quotaSpent) throw new Error(quotaSpent);
    const { version, keepsImages } = fieldsOf(text);
    return { version: typeof version === "string" ? version : undefined, keepsImages: keepsImages === true };
  } catch (error) {
    throw new NotYet((error as Error).message || "it can't be reached");
  }
}
