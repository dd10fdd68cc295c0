import { registryOf } from "./registry-host.ts";

/** A bare name stands for its tag `latest`. */
export const withVersion = (image: string) => (/[:@][^/]*$/.test(image) ? image : `${image}:latest`);

export const withoutVersion = (reference: string) => reference.replace(/@.*/, "").replace(/:[^/]*$/, "");

export const digestOf = (reference: string): string | undefined => reference.split("@")[1];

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
