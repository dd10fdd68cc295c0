import { LIMITS } from "../../../schemas/primitives/limits.ts";
import type { Input } from "../../../worker/cluster/operations/index.ts";
import type { Stage } from "../actions.ts";
import { checkDryRun } from "../checks/dry-run.ts";
import { registryIn } from "../world/engine-registry.ts";
import { MEMBERS, type Site, STACK } from "./site.ts";

type Operator = Pick<Stage, "world" | "say">;
type Action = (stage: Stage, site: Site) => void;

export function applyFile({ world, say }: Operator, site: Site, options: Partial<Input<"applyStack">> = {}): void {
  const request = { ...site.request, ...options };
  const images = request.services.map(({ image }) => image);
  say(`apply ${images.join(" ")} ${JSON.stringify({ ...site.contents, ...options })}`);
  if (world.random.chance(0.2)) checkDryRun(world, () => world.call("applyStack", { ...request, dryRun: true }));
  say(`it is release ${world.call("applyStack", request).release}`);
}

function apply(stage: Operator, site: Site, options: Partial<Input<"applyStack">> = {}): void {
  const { random } = stage.world;
  applyFile(stage, site, { prune: random.chance(0.5), rollbackOnFailure: random.chance(0.6), ...options });
}

function edit({ world: { random } }: Operator, site: Site): void {
  site.mend();
  for (const name of MEMBERS) if (random.chance(name === "store" ? 0.35 : 0.6)) site.retag(name);
  for (const name of ["settings", "token"] as const) if (random.chance(0.2)) site.rewrite(name);
  if (random.chance(0.2)) site.toggleOne();
  if (random.chance(0.15)) site.members.web.replicas = random.between(2, 4);
}

export const RELEASE_ACTIONS = {
  goodRelease(stage, site) {
    edit(stage, site);
    apply(stage, site);
  },
  badRelease(stage, site) {
    edit(stage, site);
    site.retag(stage.world.random.pick([...MEMBERS, "store", "store", "migrate", "migrate", "web"]), { isBad: true });
    apply(stage, site);
  },
  sameFile: (stage, site) => apply(stage, site),
  newContent(stage, site) {
    site.rewrite(stage.world.random.pick(["settings", "token"]));
    apply(stage, site);
  },
  pushTag(stage, site) {
    const { name, image = "" } = stage.world.random.pick(site.request.services);
    const registry = registryIn(stage.world);
    registry.push(image);
    apply(stage, site, { digests: [{ service: name, digest: registry.digestOf(image) }] });
  },
  rollBackStack({ world, say }) {
    const { random } = world;
    const toRelease = random.chance(0.2) ? random.between(1, 4) : undefined;
    const request = { name: STACK, toRelease, keepSecrets: random.chance(0.3) };
    say(`roll the stack back ${JSON.stringify(request)}`);
    if (random.chance(0.3)) checkDryRun(world, () => world.call("rollbackStack", { ...request, dryRun: true }));
    const { release, restores } = world.call("rollbackStack", request);
    say(`it is release ${release}, which restores ${restores}`);
  },
  promote({ world, say }) {
    const name = world.random.pick(["web", "web", "worker", "shipper"]);
    say(`promote ${name}`);
    world.call("promoteService", { name });
  },
  resume({ world, say }) {
    const name = world.random.pick(MEMBERS);
    say(`resume ${name}`);
    world.call("resumeService", { name });
  },
  updateMember({ world, say }, site) {
    const name = world.random.pick(MEMBERS);
    const image = site.drawImage(name, { isBad: world.random.chance(0.25) });
    if (!world.acknowledged.specs.has(name)) return;
    say(`update ${name} to ${image}`);
    world.update(name, { image });
  },
  drainForAWhile({ world, host, say, later }) {
    say(`drain ${host.name}`);
    world.call("updateNode", { node: host.name, availability: "drain", drainDeadline: "5s" });
    later(`${host.name} is made active`, () =>
      world.controlPlane.call("updateNode", { node: host.name, availability: "active" }),
    );
  },
  rotateToken({ world, say }) {
    say("the stack's secret gets a new version");
    world.saveValue("secret", "token", world.random.id());
  },
  floodHistory({ world, say }) {
    if (!world.acknowledged.specs.has("web") || world.random.chance(0.6)) return;
    say("update web to more missing images than its history holds");
    for (let count = 0; count <= LIMITS.revisions; count++)
      world.update("web", { image: `missing-web:${world.random.id()}` });
  },
} satisfies Record<string, Action>;
