import type { MusterClient, ServiceSpecInput } from "../../client/index.ts";
import { type Build, placeholderImage, servicesOf } from "../formats/reader/build.ts";
import { interruptibly } from "../system/interruption.ts";
import { note } from "../terminal/output.ts";
import { noteLine } from "../views/notes.ts";

interface BuildFlags {
  build?: boolean | undefined;
  builder?: string | undefined;
  dryRun?: boolean | undefined;
}

/** The services, with the images of those that are to be built. A dry run takes what was last built. */
export async function withBuiltImages<Spec extends ServiceSpecInput>(
  client: MusterClient,
  { services, builds: all }: { services: Spec[]; builds: Build[] },
  { build, builder, dryRun }: BuildFlags,
): Promise<Spec[]> {
  const chosen = all.filter(({ isOptional }) => build || !isOptional);
  // A service that is built runs its own image, whatever name that shares.
  const isUnbuilt = (name: string) => !chosen.some(({ service }) => service === name);
  const builds = chosen.map((one) => ({ ...one, sharedWith: one.sharedWith?.filter(isUnbuilt) }));
  if (builds.length === 0) return services;
  let references = new Map(builds.map(({ service }) => [service, placeholderImage(service)]));
  if (dryRun) {
    note(
      noteLine(
        `a dry run builds nothing, so its plan can't show a change in the source of ${builds.flatMap(servicesOf).join(", ")}`,
      ),
    );
  } else {
    const { buildAndPush } = await import("./index.ts");
    references = await interruptibly((signal) => buildAndPush(client, { builds, services }, { builder, signal }));
  }
  return services.map((spec) => {
    const source = builds.find((one) => servicesOf(one).includes(spec.name));
    const image = source && references.get(source.service);
    if (!image) return spec;
    // In Compose, `never` keeps a built image from being looked for in a registry. Here the nodes must pull it.
    return { ...spec, image, pullPolicy: spec.pullPolicy === "never" ? undefined : spec.pullPolicy };
  });
}
