import * as z from "zod";
import { canonical } from "../../../schemas/primitives/image-name.ts";
import type { Disk } from "../../platform/platform.ts";
import type { Engine } from "../engine-api/engine.ts";
import { allow } from "../engine-api/errors.ts";
import { parseJson } from "../json.ts";
import { imagePath, inspectImage } from "./image-details.ts";

export const UNUSED_MS = 3_600_000;
const FILE = "images.json";

/** By image id: the references by which it was pulled. */
const Ledger = z.object({ images: z.record(z.string(), z.array(z.string())) });
const Users = z.array(z.object({ ImageID: z.string() }));

/** Knows which images Muster brought to the engine, and removes those that nothing has needed for a while. */
export class PulledImages {
  readonly #unusedSince = new Map<string, number>();
  #loaded: Map<string, string[]> | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly disk: Disk,
  ) {}

  has(id: string): boolean {
    return this.#images.has(id);
  }

  /** A short task may come and go between two clearings. */
  noteUse(id: string): void {
    this.#unusedSince.delete(id);
  }

  add(id: string, reference: string): void {
    this.noteUse(id);
    const references = this.#images.get(id) ?? [];
    if (references.includes(canonical(reference))) return;
    this.#images.set(id, [...references, canonical(reference)]);
    this.#save();
  }

  async clear(wanted: string[]): Promise<void> {
    if (this.#images.size === 0) return;
    // Anyone's container counts, stopped or not.
    const users = await this.engine.read(Users, "/containers/json", { query: { all: "true" } });
    const used = new Set(users.map(({ ImageID }) => ImageID));
    for (const reference of new Set(wanted)) used.add((await inspectImage(this.engine, reference))?.Id ?? "");
    const now = performance.now();
    for (const [id, references] of this.#images) {
      const since = this.#unusedSince.get(id) ?? now;
      if (used.has(id)) this.#unusedSince.delete(id);
      else if (now - since < UNUSED_MS) this.#unusedSince.set(id, since);
      else if (await this.#remove(id, references)) this.#forget(id);
    }
  }

  /** Whether Muster is done with it. A tag that someone else has given it makes it theirs. */
  async #remove(id: string, references: string[]): Promise<boolean> {
    const image = await inspectImage(this.engine, id);
    const tags = (image?.RepoTags ?? []).filter((tag) => !tag.includes("@"));
    if (!image || tags.some((tag) => !references.includes(canonical(tag)))) return true;
    // Without force, an image that has several names goes only with the last of them.
    for (const name of [...tags, ...(image.RepoDigests ?? []), id]) {
      // Its parents may have been here before.
      const call = { method: "DELETE", query: { noprune: "true" } } as const;
      await this.engine.send(imagePath(name), call).catch(allow(404, 409, 500));
    }
    return !(await inspectImage(this.engine, id));
  }

  #forget(id: string): void {
    this.#images.delete(id);
    this.#unusedSince.delete(id);
    this.#save();
  }

  get #images(): Map<string, string[]> {
    this.#loaded ??= new Map(Object.entries(parseJson(Ledger, this.disk.read(FILE) ?? "")?.images ?? {}));
    return this.#loaded;
  }

  #save(): void {
    try {
      this.disk.write(FILE, JSON.stringify({ images: Object.fromEntries(this.#images) }), false);
    } catch {
      // An image that is never cleared is better than a task that can't start.
    }
  }
}
