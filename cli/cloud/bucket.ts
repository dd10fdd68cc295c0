import { note, warning } from "../terminal/output.ts";
import type { Deployment } from "./deployment.ts";
import { healthAt } from "./health.ts";
import { createBucket } from "./wrangler.ts";

/** A bucket's name has at most 63 characters. Two Workers could share one, since no folder in it is used twice. */
export const bucketOf = (worker: string) => `${worker.slice(0, 56).replaceAll("_", "-")}-images`;

/** The bucket to give the Worker, if it can have one. A deploy that names none takes away the one that it has. */
export async function provideBucket(deployment: Deployment): Promise<string | undefined> {
  const bucket = bucketOf(deployment.worker);
  const outcome = await createBucket(deployment, bucket);
  if (outcome === "created") note(`Made the R2 bucket ${bucket}, for images.`);
  if (outcome === "created" || outcome === "there") return bucket;
  if (outcome === "no R2") {
    note(
      "This account has no R2, so Muster can't keep images that you build. To get that, enable R2 in Cloudflare's dashboard, and deploy again.",
    );
    return undefined;
  }
  const url = deployment.read("url");
  if (url && (await healthAt(url).catch(() => undefined))?.keepsImages) return bucket;
  const remedy = 'give it the permission "Workers R2 Storage: Edit", and deploy again';
  note(
    warning(
      `this Cloudflare token may not use R2, so the Worker gets no bucket, and can't store or serve images: ${remedy}`,
    ),
  );
  return undefined;
}
