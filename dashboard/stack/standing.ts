import type { Service } from "../../schemas/api/service.ts";
import type { Stack } from "../../schemas/api/stack.ts";
import type { Status } from "../../schemas/api/status.ts";
import { isTrouble } from "../parts/order.ts";
import type { Standing } from "../parts/state.tsx";
import { worstOf } from "../service/service-state.tsx";
import { plural } from "../text/words.ts";

/** A release that has succeeded is no good news if it undoes a failed one, or if its services have broken since. */
export function standingOf(
  { name, release }: Pick<Stack, "name" | "release">,
  services: Service[],
  { problems }: Status,
): Standing | undefined {
  if (!release) return undefined;
  const { state } = release;
  if (state === "failed") return { of: state };
  if (problems.some(({ kind, stack }) => kind === "rolled-back" && stack === name))
    return state === "succeeded"
      ? { of: "rolled back" }
      : { of: state, looksLike: "rolled back", remark: "rolling back" };
  const troubled = services.filter((service) => service.stack === name && isTrouble(worstOf(service))).length;
  return troubled > 0
    ? { of: state, looksLike: "blocked", remark: `${plural(troubled, "service")} in trouble` }
    : { of: state };
}
