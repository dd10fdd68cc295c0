import type { Field } from "../reader/field.ts";
import { pullLatestAlways } from "../reader/pull-policy.ts";
import type { Context } from "./project.ts";

const PERIODIC = /^(?:daily|weekly|refresh|every_(?:\d+[wdhms])+)$/;

/** Needs the image to have been read. */
export function readPullPolicy({ service, draft }: Context): void {
  const field = service.get("pull_policy");
  const policy = field?.text() && meaningOf(field);
  if (field && policy) draft.put(field, { pullPolicy: policy });
  else pullLatestAlways(draft);
}

function meaningOf(field: Field): "always" | "never" | undefined {
  const policy = field.text();
  if (policy === "always" || policy === "never") return policy;
  if (PERIODIC.test(policy)) {
    field.note("the tag is looked up at each apply, however recent the last pull, and never in between");
    return "always";
  }
  if (policy === "build") field.note("has no effect: Muster builds nothing");
  else if (policy !== "missing" && policy !== "if_not_present")
    field.refuse("must be always, missing, never, daily, weekly or every_DURATION, as in every_12h");
  return undefined;
}
