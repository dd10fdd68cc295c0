import type { Field, KeyHandlers } from "../reader/field.ts";
import { noted, readElsewhere, unlessDefault } from "../reader/key-handlers.ts";
import { suggestion } from "../reader/nearest.ts";
import { asMap } from "./merge.ts";
import type { Context } from "./project.ts";
import { readKeys } from "./project.ts";

const CONDITIONS = {
  service_started: "started",
  service_healthy: "healthy",
  service_completed_successfully: "completed",
} as const;

export function dependencyHandlers({ draft, stack, services, model }: Context): KeyHandlers {
  const waited = new Set<string>();

  function dependOn(name: string, field: Field): void {
    readKeys(field, {
      condition: readElsewhere,
      required: readElsewhere,
      restart: unlessDefault(
        noted("a service waits for its dependencies in each release, but isn't restarted with them"),
      ),
    });
    if (!services.has(name)) {
      if (field.get("required")?.boolean() === false) return void field.note(`has no effect: ${name} isn't enabled`);
      if (model.get("services")?.get(name)) field.refuse(`${name} isn't enabled: give its --profile`);
      field.refuse(`there is no service ${name}: ${suggestion(name, services.keys(), "define it, or remove this")}`);
    }
    const condition = field.get("condition")?.pick(CONDITIONS) ?? "started";
    if (!waited.has(name)) draft.put(field, { dependsOn: [{ service: `${stack.name}_${name}`, condition }] });
    waited.add(name);
  }

  return {
    depends_on: (field) => asMap(field).eachEntry(dependOn),
    links: (links) => links.each((link) => dependOn(link.text().split(":")[0] ?? "", link.with(null))),
  };
}

/** Services restart unless told otherwise, as in Swarm, but one whose end is waited for has to be let end. */
export function isAwaitedToEnd({ name, services }: Context): boolean {
  const conditionOf = (other: Field) => other.get("depends_on")?.get(name)?.get("condition")?.data;
  return [...services.values()].some((other) => conditionOf(other) === "service_completed_successfully");
}
