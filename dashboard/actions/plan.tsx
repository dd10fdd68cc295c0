import type { ServicePlan } from "../../schemas/api/service.ts";
import { Verbatim } from "../parts/text.tsx";

type Differences = Pick<ServicePlan, "changes" | "values">;

/** How a service's spec, and its versions of secrets and configs, would change. */
export function Changes({ changes, values }: Differences) {
  const lines = [
    ...values.map(({ name, from, to }) => `${name}: version ${from ?? "unknown"} → ${to ?? "unknown"}`),
    ...changes.map(({ field, from, to }) => `${field}: ${from ?? "unset"} → ${to ?? "unset"}`),
  ];
  if (lines.length === 0) return null;
  return (
    <ul class="changes">
      {lines.map((line) => (
        <li key={line}>
          <Verbatim text={line} />
        </li>
      ))}
    </ul>
  );
}
