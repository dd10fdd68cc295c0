import { registryOf } from "../../../schemas/primitives/registry-host.ts";
import type { Template } from "../../../schemas/protocol/template.ts";
import type { Launch } from "../runtime.ts";

/** Always with a tag or a digest: asked for a bare name, the engine pulls every tag. */
export function imageOf({ image }: Template): string {
  if (!image) throw new Error("the task has no image");
  return /[:@][^/]*$/.test(image) ? image : `${image}:latest`;
}

export const digestOf = (reference: string): string | undefined => reference.split("@")[1];

const withoutVersion = (reference: string) => reference.replace(/@.*/, "").replace(/:[^/]*$/, "");

/** The same for every way of writing one repository's name. */
export function repositoryOf(reference: string): string {
  const name = withoutVersion(reference);
  const registry = registryOf(name);
  const hasHost = registry !== "docker.io" || /^[^/]*docker\.io\//i.test(name);
  const path = hasHost ? name.slice(name.indexOf("/") + 1) : name;
  return `${registry}/${registry === "docker.io" && !path.includes("/") ? "library/" : ""}${path}`;
}

/** Likewise for one tag or digest. */
export const canonical = (reference: string) =>
  repositoryOf(reference) + reference.slice(withoutVersion(reference).length);

/** What a task's container is made from. */
export function referenceOf({ template, digest }: Launch): string {
  const image = imageOf(template);
  const pin = digestOf(image) ?? digest;
  return pin ? `${withoutVersion(image)}@${pin}` : image;
}
