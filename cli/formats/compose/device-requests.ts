// `gpus`, `devices` under `deploy.resources.reservations`, and CDI names among a service's `devices`.
import type { Draft, SpecPatch } from "../reader/draft.ts";
import { textMap } from "../reader/engine-syntax.ts";
import type { Field, KeyHandler } from "../reader/field.ts";
import { all, readElsewhere } from "../reader/key-handlers.ts";
import { asMap } from "./merge.ts";
import { readKeys } from "./project.ts";

const UNSCHEDULED =
  "goes to the engine, but Muster doesn't know which nodes have such devices, or count them: give a placement constraint";

/** For a name of the Container Device Interface, such as nvidia.com/gpu=all. */
export function cdiRequest(field: Field): SpecPatch | undefined {
  const name = (field.isMap ? field.need("source") : field).text();
  if (!/^[a-z][\w.-]*\/[a-z][\w.-]*=[\w.:-]+$/i.test(name)) return undefined;
  field.note(UNSCHEDULED);
  // A request must have a capability, though this driver looks at none.
  return { deviceRequests: [{ driver: "cdi", ids: [name], capabilities: ["cdi"] }] };
}

function request(field: Field, implied: string[]): SpecPatch {
  field.note(UNSCHEDULED);
  if (implied.length > 0 && field.data === "all") return { deviceRequests: [{ capabilities: implied }] };
  readKeys(field, all("driver count device_ids capabilities options", readElsewhere));
  const [count, options] = [field.get("count"), field.get("options")];
  const capabilities = [...new Set([...(field.get("capabilities")?.texts() ?? []), ...implied])];
  if (capabilities.length === 0) field.refuse("needs capabilities, such as [gpu]");
  return {
    deviceRequests: [
      {
        driver: field.get("driver")?.text() || undefined,
        count: count && !["all", "-1"].includes(count.text()) ? count.integer() : undefined,
        ids: field.get("device_ids")?.texts(),
        capabilities,
        options: options && textMap(asMap(options)),
      },
    ],
  };
}

export const deviceRequests = (draft: Draft, ...implied: string[]): KeyHandler =>
  draft.takeEach((field) => request(field, implied));
