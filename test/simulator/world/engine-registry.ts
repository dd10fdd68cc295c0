import { createHash } from "node:crypto";
import type { Credentials } from "../../../agent/runtimes/runtime.ts";
import type { Context } from "./context.ts";

/** Where a world's engines pull from. It has every image but those named `missing`. */
export class Registry {
  /** For images named `private`. */
  password = "sesame";
  readonly #pushes = new Map<string, number>();

  /** Makes the tag name another image. */
  push(image: string): void {
    this.#pushes.set(image, (this.#pushes.get(image) ?? 0) + 1);
  }

  digestOf(image: string): string {
    const hash = createHash("sha256").update(`${image}/${this.#pushes.get(image) ?? 0}`);
    return `sha256:${hash.digest("hex")}`;
  }

  refusal(image: string, credentials: Credentials | undefined): string | undefined {
    if (image.includes("private") && credentials?.password !== this.password) return `access to ${image} is denied`;
    return image.includes("missing") ? `manifest for ${image} not found` : undefined;
  }
}

const registries = new WeakMap<Context, Registry>();

export function registryIn(world: Context): Registry {
  const registry = registries.get(world) ?? new Registry();
  registries.set(world, registry);
  return registry;
}
