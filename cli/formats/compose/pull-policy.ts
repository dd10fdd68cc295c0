import type { Field } from "../reader/field.ts";
import { pullLatestAlways } from "../reader/pull-policy.ts";
import { isAlwaysBuilt } from "./build.ts";
import type { Context } from "./project.ts";

const PERIODIC = /^(?:daily|weekly|refresh|every_(?:\d+[wdhms])+)$/;

/** Needs the image to have been read. */
export function readPullPolicy({ service, draft }: Context): void {
  const field = service.get("pull_policy");
  const policy = field?.text() && meaningOf(field);
  // What is built is named by its digest, and the nodes must be free to pull it.
  if (isAlwaysBuilt(service)) return void (policy && field?.note("has no effect: the image is built at each apply"));
  if (field?.data === "build") field.note("has no effect: the service has no build");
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
  if (!["build", "missing", "if_not_present"].includes(policy))
    field.refuse("must be always, missing, never, build, daily, weekly or every_DURATION, as in every_12h");
  return undefined;
}
