import type { ServicePlan } from "../../schemas/api/service.ts";
import { type Line, paint, type Tone } from "../terminal/line.ts";
import { indent } from "../terminal/table.ts";
import { plural } from "./cells.ts";

const MAX_NAMED_TASKS = 12;

const ACTIONS: Record<ServicePlan["action"], [Tone, string]> = {
  create: ["good", "create"],
  update: ["busy", "update"],
  remove: ["bad", "remove"],
  none: ["faint", "no change"],
};

/** For each service, how its spec would differ and which of its tasks would go. */
export function planLines(plans: readonly ServicePlan[]): Line[] {
  return plans.flatMap((plan) => [
    [paint("strong", plan.name), ": ", paint(...ACTIONS[plan.action])],
    ...indent([...plan.changes.map(change), ...replacements(plan)]),
  ]);
}

function change({ field, from, to }: ServicePlan["changes"][number]): Line {
  if (from === null) return paint("good", `+ ${field}: ${to}`);
  if (to === null) return paint("bad", `- ${field}: ${from}`);
  return paint("busy", `~ ${field}: ${from} -> ${to}`);
}

function replacements({ name, action, replaces }: ServicePlan): Line[] {
  if (replaces.length === 0) return action === "update" ? ["no task restarts"] : [];
  const named = replaces.slice(0, MAX_NAMED_TASKS).map(({ slot, node }) => `${name}.${slot} on ${node}`);
  const more = replaces.length > named.length ? [`and ${replaces.length - named.length} more`] : [];
  const verb = action === "remove" ? "stops" : "restarts or stops";
  return [`${verb} ${plural(replaces.length, "task")}: ${[...named, ...more].join(", ")}`];
}
