import { PROXY_SERVICE } from "../../schemas/primitives/proxy.ts";
import type { DomainSpec } from "../../schemas/spec/domain.ts";
import type { ServiceSpec } from "../../schemas/spec/service-spec.ts";
import type { Stage } from "./actions.ts";
import { ensure } from "./checks/violation.ts";
import { drawSpec, ZONES } from "./workload.ts";
import type { World } from "./world/world.ts";

type Scene = Pick<Stage, "world" | "say">;

const HOSTS = ["shop.example.com", "api.example.com", "blog.example.com"];
const SERVICES = ["api", "db", "edge"];
const DIRECTORIES = ["https://one.test/directory", "https://two.test/directory"];
const SECRET = "wildcard";

function saveOwnCertificate({ world, say }: Scene, isSound = world.random.chance(0.7)): void {
  const [key, expiresAt] = [world.random.id(), world.controlPlane.wallTime + 365 * 86_400_000];
  say(`secret ${SECRET} gets a ${isSound ? "sound" : "damaged"} certificate`);
  const certificate = { host: "*.example.com", issuer: "own", expiresAt, key };
  world.saveValue("secret", SECRET, isSound ? JSON.stringify(certificate) : key);
}

/** As an operator would once things are calm. */
export const mendOwnCertificate = (scene: Scene) => saveOwnCertificate(scene, true);

function someService({ random, acknowledged }: World): ServiceSpec | undefined {
  return random.pick(SERVICES.flatMap((name) => acknowledged.specs.get(name) ?? []));
}

function setDomains({ world, say }: Scene, name: string, change: (domains: DomainSpec[]) => DomainSpec[]): void {
  const revised = () => {
    const { revision, specHash } = world.controlPlane.memory?.services.get(name) ?? {};
    return `revision ${revision} of ${specHash}`;
  };
  // Muster may have rolled it back since the operator last looked.
  const { spec } = world.service(name);
  const [before, domains] = [revised(), change(spec.domains ?? [])];
  say(`${name} gets the domains ${JSON.stringify(domains)}`);
  world.apply({ ...spec, domains: domains.length > 0 ? domains : undefined });
  ensure(revised() === before, "domains restart nothing", () => `${name} went from ${before} to ${revised()}`);
}

function addDomain(scene: Scene): void {
  const { random } = scene.world;
  const [spec, host] = [someService(scene.world), random.pick(HOSTS)];
  const domain = {
    host,
    ...(random.chance(0.2) && { path: "/api" }),
    ...(random.chance(0.2) && { certificate: SECRET }),
  };
  if (spec) setDomains(scene, spec.name, (domains) => [...domains.filter((one) => one.host !== host), domain]);
}

function enable({ world, say }: Scene): void {
  const { random } = world;
  const settings = {
    constraints: random.chance(0.3) ? [`node.labels.zone==${random.pick(ZONES)}`] : [],
    ...(random.chance(0.3) && { acmeDirectory: random.pick(DIRECTORIES) }),
    ...(random.chance(0.3) && { email: `${random.id()}@example.com` }),
    ...(random.chance(0.2) && { reissue: true }),
    ...(random.chance(0.2) && { image: `traefik:${random.between(1, 3)}` }),
  };
  say(`enable the ingress with ${JSON.stringify(settings)}`);
  world.enableIngress(settings);
}

export function startIngress(scene: Scene): void {
  const { world } = scene;
  const { random, internet } = world;
  internet.lifetimeMs = random.pick([4, 10, 600]) * 60_000;
  internet.validationMs = random.pick([500, 3_000, 20_000]);
  if (!someService(world)) world.apply(drawSpec(random, "api"));
  mendOwnCertificate(scene);
  enable(scene);
  addDomain(scene);
}

export const INGRESS_ACTIONS: Record<string, (stage: Stage) => void> = {
  enable,
  addDomain,
  disable({ world, say }) {
    if (world.random.chance(0.5)) return;
    say("disable the ingress");
    world.disableIngress();
  },
  moveDomain(stage) {
    const [from, to] = [someService(stage.world), someService(stage.world)];
    const [domain] = from?.domains ?? [];
    if (!from || !to || !domain) return;
    const without = (domains: DomainSpec[]) => domains.filter(({ host }) => host !== domain.host);
    setDomains(stage, from.name, without);
    setDomains(stage, to.name, (domains) => [...without(domains), domain]);
  },
  removeDomain(stage) {
    const spec = someService(stage.world);
    if (spec) setDomains(stage, spec.name, (domains) => domains.slice(1));
  },
  label({ world, say }) {
    const [spec, host] = [someService(world), world.random.pick(HOSTS)];
    if (!spec) return;
    const labels = {
      "traefik.enable": "true",
      [`traefik.http.routers.${spec.name}.rule`]: `Host(\`${host}\`) && Path(\`/${spec.name}\`)`,
      [`traefik.http.routers.${spec.name}.tls.certresolver`]: "any",
      [`traefik.http.services.${spec.name}.loadbalancer.server.port`]: "80",
    };
    say(spec.labels ? `${spec.name} loses its labels` : `a label of ${spec.name} routes ${host}`);
    world.update(spec.name, { labels: spec.labels ? undefined : labels });
  },
  replaceOwnCertificate: (stage) => saveOwnCertificate(stage),
  restartProxies({ world, say }) {
    say("restart the proxies");
    world.call("restartService", { name: PROXY_SERVICE });
  },
  misdirect({ world: { random, internet }, say, later }) {
    const host = random.pick(HOSTS);
    say(`DNS points ${host} elsewhere`);
    internet.records.set(host, ["elsewhere"]);
    if (random.chance(0.8)) later(`DNS is right for ${host}`, () => internet.records.delete(host));
  },
  refuse({ world: { random, internet }, say, later }) {
    const [host, retryAfterMs] = [random.pick(HOSTS), random.pick([undefined, 30_000, 300_000])];
    say(`the CA refuses ${host}`);
    internet.refusals.set(host, { retryAfterMs });
    if (random.chance(0.7)) later(`the CA accepts ${host}`, () => internet.refusals.delete(host));
  },
  loseCa({ world: { internet }, say, later }) {
    say("the CA can't be reached");
    internet.caIsUp = false;
    later("the CA is back", () => Object.assign(internet, { caIsUp: true }));
  },
  starveAgent({ world, host: { name, proxy }, say, later }) {
    const lack = world.random.pick(["memoryIsFull", "hasNoPorts"] as const);
    say(`${name}: ${lack}`);
    proxy[lack] = true;
    later(`${name}: no longer ${lack}`, () => Object.assign(proxy, { [lack]: false }));
  },
};
