import type { MusterClient, ServiceSpecInput } from "../../client/index.ts";
import { type Build, placeholderImage } from "../formats/reader/build.ts";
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
  const builds = all.filter(({ isOptional }) => build || !isOptional);
  if (builds.length === 0) return services;
  let references = new Map(builds.map(({ service }) => [service, placeholderImage(service)]));
  if (dryRun) {
    note(
      noteLine(
        `a dry run builds nothing, so its plan can't show a change in the source of ${[...references.keys()].join(", ")}`,
      ),
    );
  } else {
    const { buildAndPush } = await import("./index.ts");
    references = await interruptibly((signal) => buildAndPush(client, { builds, services }, { builder, signal }));
  }
  return services.map((spec) => ({ ...spec, image: references.get(spec.name) ?? spec.image }));
}
