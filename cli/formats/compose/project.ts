// What the parts of the Compose reader share: the model, and its named volumes, networks, secrets and configs.
import { homedir } from "node:os";
import { resolve } from "node:path";
import type { Draft } from "../reader/draft.ts";
import type { Field, KeyHandlers } from "../reader/field.ts";
import { readElsewhere } from "../reader/key-handlers.ts";
import { suggestion } from "../reader/nearest.ts";
import type { Deployed, StackDraft } from "../reader/stack-draft.ts";
import type { Lookup } from "./interpolation.ts";

export interface Project {
  model: Field;
  stack: StackDraft;
  lookup: Lookup;
  /** Those that the chosen profiles enable, by their names in the file. */
  services: Map<string, Field>;
  deployed: Deployed;
  buildsAll: boolean;
  /** The volume that each data folder becomes, by its path on this machine. */
  dataFolders: Map<string, string>;
}

export interface Context extends Project {
  /** The service's name in the file. */
  name: string;
  service: Field;
  draft: Draft;
}

export const localPath = (field: Field, path: string) =>
  resolve(field.origin.folder, path.replace(/^~(?=\/|$)/, homedir()));

/** Any map of Compose's may hold `x-` keys, which are its author's own. `x-muster` is for a service alone. */
export function readKeys(field: Field, handlers: KeyHandlers): void {
  if (!handlers["x-muster"]) field.get("x-muster")?.object("belongs directly under a service: move it there");
  field.read(handlers, /^x-/);
}

export const NAMING: KeyHandlers = {
  name: readElsewhere,
  external: (field) => (field.isMap ? field.read({ name: readElsewhere }) : field.boolean()),
};

export interface Declared {
  field: Field;
  /** In the cluster. */
  name: string;
  external: boolean;
}

type Section = "volumes" | "networks" | "secrets" | "configs";

/** The top-level entry that a service refers to. */
export function declared({ model, stack }: Project, section: Section, key: string, use: Field): Declared {
  const entries = new Map(model.get(section)?.entries());
  const field =
    entries.get(key) ??
    (section === "networks" && key === "default" ? use.with(null) : undefined) ??
    use.refuse(`${key} isn't among the top-level ${section}: ${suggestion(key, entries.keys(), "add it there")}`);
  const flag = field.get("external");
  const external = flag !== undefined && (flag.isMap || flag.boolean());
  const name = (field.get("name") ?? flag?.get("name"))?.text() || (external ? key : `${stack.name}_${key}`);
  return { field, name, external };
}
