import { withVersion } from "../../../schemas/primitives/image-name.ts";
import type { Draft } from "./draft.ts";

/** Compose, Kubernetes and Nomad all pull the tag `latest` each time, and a name without a tag stands for it. */
export function pullLatestAlways(draft: Draft): void {
  const { image } = draft.spec;
  if (image && withVersion(image).endsWith(":latest")) draft.put(draft.originOf(["image"]), { pullPolicy: "always" });
}
