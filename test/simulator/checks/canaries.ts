import type { ServiceSpec } from "../../../schemas/spec/service-spec.ts";
import type { Container } from "../world/engine.ts";
import type { Call, World } from "../world/world.ts";
import { ensure } from "./violation.ts";

/** Until it is promoted, a replicated service's new image runs in no more slots than it has canaries. */
export class CanaryCheck {
  readonly #unpromoted = new Map<string | undefined, { canaries: number; slots: Set<string> }>();
  readonly #known = new Set<string | undefined>();
  /** The services that have something to stay at. */
  readonly #serving = new Set<string>();

  constructor(private readonly world: World) {}

  hear(call: Call): void {
    if (call.operation === "applyStack" && !call.input.dryRun) for (const spec of call.input.services) this.#note(spec);
    if (call.operation === "updateService") this.#note(call.input.spec);
    if (call.operation === "promoteService" || call.operation === "rollbackService")
      this.#unpromoted.delete(call.output.spec.image);
  }

  noteRollback(): void {
    for (const { image } of this.world.acknowledged.specs.values()) this.#unpromoted.delete(image);
  }

  look(): void {
    for (const name of this.#serving) if (!this.world.acknowledged.specs.has(name)) this.#serving.delete(name);
  }

  noteStart({ service, slot, launch }: Container): void {
    const { image } = launch.template;
    if (this.world.controlPlane.memory?.slots.get(`${service}/${slot}`)?.task?.id === launch.id)
      this.#serving.add(service);
    const hold = this.#unpromoted.get(image);
    ensure(
      !hold || hold.slots.add(slot).size <= hold.canaries,
      "canaries hold",
      () => `${image} has started in the slots ${[...(hold?.slots ?? [])]}, and wasn't promoted`,
    );
  }

  #note({ name, image, replicas = 0, update: { canary = 0 } = {} }: ServiceSpec): void {
    const holds = canary > 0 && replicas > canary && this.#serving.has(name);
    if (!holds) this.#unpromoted.delete(image);
    else if (!this.#known.has(image)) this.#unpromoted.set(image, { canaries: canary, slots: new Set() });
    this.#known.add(image);
  }
}
