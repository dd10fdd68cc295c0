// Compose tags what it builds, so every service that names one of those tags runs the build.
import { canonical, withVersion } from "../../../schemas/primitives/image-name.ts";
import type { Field } from "../reader/field.ts";
import { namesImage } from "./build.ts";
import type { Project } from "./project.ts";

const fullName = (image: unknown) => (typeof image === "string" ? canonical(withVersion(image)) : undefined);

const furtherTags = (service: Field) => service.get("build")?.get("tags")?.oneOrMore() ?? [];

/** Needs all services to have been read. */
export function findSharedImages({ stack, services }: Project): void {
  const images = new Map(stack.services.map(({ name, spec }) => [name, fullName(spec.image)]));
  for (const [key, service] of services) {
    const build = stack.builds.find((one) => one.service === `${stack.name}_${key}`);
    if (!build) continue;
    const own = namesImage(service) ? images.get(build.service) : fullName(`${stack.name}-${key}`);
    const tags = [own, ...furtherTags(service).map(({ data }) => fullName(data))];
    const others = [...images].flatMap(([name, image]) =>
      name !== build.service && image && tags.includes(image) ? name : [],
    );
    if (others.length > 0) build.sharedWith = others;
  }
}
