import type { ServiceSpecInput } from "../../../schemas/spec/service-spec.ts";
import type { World } from "../world/world.ts";
import { applyFile } from "./actions.ts";
import { isBad, isMember, type Site, STACK } from "./site.ts";

/**
 * The next thing that the stack's operator does once things are calm, if there is any. A release that is under way is
 * left to end by itself, and what an automatic rollback has brought back is left as it is.
 */
export function nextChore(world: World, site: Site): (() => void) | undefined {
  const state = world.controlPlane.memory;
  const release = state?.releasesOf(STACK).at(-1);
  if (!state || !release) return undefined;
  const say = (what: string) => world.trace(`> ${what}`);
  const specs = [...world.acknowledged.specs.values()].filter(({ name }) => isMember(name));
  const chore = (verb: "promote" | "resume", name: string) => () => {
    say(`${verb} ${name}`);
    world.call(`${verb}Service`, { name });
  };
  const update = (name: string, fields: Partial<ServiceSpecInput>) => () => {
    say(`update ${name} ${JSON.stringify(fields)}`);
    world.update(name, fields);
  };
  const isGated = (name: string) => state.services.get(name)?.gated;
  const rolloutOf = (name: string) => (isGated(name) ? undefined : state.rollouts.get(name));

  const held = specs.find(({ name }) => rolloutOf(name)?.canaries && rolloutOf(name)?.state === "updating");
  if (held) return chore("promote", held.name);
  if (release.state === "releasing") return undefined;

  const broken = specs.find(({ image }) => isBad(image))?.name;
  if (broken && release.undoes === undefined) {
    site.mend();
    return () => applyFile({ world, say }, site, { prune: true });
  }
  if (broken && isMember(broken)) return update(broken, { image: site.drawImage(broken) });
  for (const { name, schedule } of specs) {
    if (schedule) return update(name, { schedule: undefined });
    const isStuck = isGated(name) ? world.service(name).state === "blocked" : rolloutOf(name)?.state === "paused";
    if (isStuck) return chore("resume", name);
  }
  return undefined;
}
