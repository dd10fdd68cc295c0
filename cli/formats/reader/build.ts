// An image that `apply` is to build, as a file describes it.
import { createHash } from "node:crypto";

export interface Build {
  /** The service's full name, as in its spec. */
  service: string;
  /** The file names an image too, so it is built only with --build. False with `pull_policy: build`. */
  isOptional: boolean;
  /** The other services that name the image which this makes, and so run it. */
  sharedWith?: string[];
  /** An absolute path, or a URL. */
  context: string;
  /** An absolute path, unless the context is a URL. */
  dockerfile?: string;
  dockerfileInline?: string;
  /** From build.platforms, or else the service's `platform`. Such as linux/arm64. */
  platforms?: string[];
  /** All other keys, as arguments of `docker build`, each one word such as "--build-arg=A=b", "--target=prod", "--secret=id=x,src=/abs". */
  flags: string[];
  /** Variables for the builder's environment: those that secrets name, which may come from .env. */
  env: Record<string, string>;
}

export const servicesOf = ({ service, sharedWith = [] }: Build) => [service, ...sharedWith];

/** A valid OCI repository name. One that had to change gets a hash, which keeps `Web` and `web` apart. */
export function repositoryFor(name: string): string {
  if (/^[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*$/.test(name)) return name;
  const hash = createHash("sha256").update(name).digest("hex").slice(0, 6);
  return [...(name.toLowerCase().match(/[a-z0-9]+/g) ?? []), hash].join("-");
}

/** Stands in a spec until the image has been built. */
export const placeholderImage = (service: string) => `muster.internal/${repositoryFor(service)}`;
