import { ServiceSpec, type ServiceSpecInput } from "../../../schemas/spec/service-spec.ts";
import type { Random } from "../world/random.ts";

export const STACK = "site";
export const MEMBERS = ["vault", "store", "migrate", "web", "worker", "shipper", "report"] as const;
export type Member = (typeof MEMBERS)[number];
const OPTIONAL: Member[] = ["worker", "shipper", "report"];

export const isMember = (name: string): name is Member => MEMBERS.some((member) => member === name);

const needs = (service: Member, condition: "started" | "healthy" | "completed") => ({ service, condition });

function drawUpdate(random: Random, { hasHome = false } = {}): ServiceSpecInput["update"] {
  return {
    parallelism: random.pick([1, 2, 0]),
    order: hasHome ? undefined : random.pick(["stop-first", "start-first"] as const),
    monitor: random.pick(["0s", "2s"]),
    // A service's own policy may ask for the downgrade that a release must never make.
    failureAction: random.pick(["pause", "pause", "continue", hasHome ? "pause" : "rollback"] as const),
    canary: !hasHome && random.chance(0.3) ? random.between(1, 2) : undefined,
  };
}

function drawMembers(random: Random): Record<Member, Partial<ServiceSpecInput>> {
  const running = () => random.pick(["started", "healthy"] as const);
  const [configs, secrets] = [[{ source: "settings" }], [{ source: "token" }]];
  return {
    vault: { update: drawUpdate(random) },
    store: {
      dependsOn: random.chance(0.4) ? [needs("vault", running())] : undefined,
      mounts: [{ type: "volume", source: "rows", target: "/rows" }],
      update: drawUpdate(random, { hasHome: true }),
    },
    migrate: {
      ...random.pick<Partial<ServiceSpecInput>>([{ mode: "job" }, {}]),
      restart: { condition: "none" },
      dependsOn: [needs("store", running())],
      configs: random.chance(0.5) ? configs : undefined,
      secrets: random.chance(0.3) ? secrets : undefined,
    },
    web: { replicas: 3, dependsOn: [needs("migrate", "completed")], update: drawUpdate(random), configs, secrets },
    worker: {
      replicas: random.between(1, 2),
      dependsOn: [needs("web", running())],
      update: drawUpdate(random),
      secrets,
    },
    shipper: {
      mode: "global",
      dependsOn: [needs(random.pick(["store", "web"]), running())],
      update: drawUpdate(random),
    },
    report: { mode: "job", schedule: { cron: "*/20 * * * * *" }, dependsOn: [needs("migrate", "completed")] },
  };
}

/** A stack's file, as its team edits it. No image or content is used twice, so each tells which edit brought it. */
export class Site {
  readonly members: Record<Member, Partial<ServiceSpecInput>>;
  readonly omitted: Set<Member>;
  readonly contents = { settings: "", token: "" };
  #edits = 0;

  constructor(private readonly random: Random) {
    this.members = drawMembers(random);
    this.omitted = new Set(OPTIONAL.filter(() => random.chance(0.5)));
    if (!this.members.store.dependsOn) this.omitted.add("vault");
    for (const name of MEMBERS) this.retag(name);
    for (const name of ["settings", "token"] as const) this.rewrite(name);
  }

  drawImage(name: Member, { isBad = false } = {}): string {
    const ends = name === "migrate" || name === "report";
    const good = ends ? ["once", "long-once"] : ["plain", "slow", "stubborn"];
    const bad = ends ? ["crash", "long-crash", "long-crash"] : ["crash", "long-crash", "sick", "missing"];
    return `${this.random.pick(isBad ? bad : good)}-${name}:${++this.#edits}`;
  }

  retag(name: Member, { isBad = false } = {}): void {
    this.members[name].image = this.drawImage(name, { isBad });
  }

  rewrite(name: "settings" | "token"): void {
    this.contents[name] = `${name} ${++this.#edits}`;
  }

  /** Takes a service out of the file, or puts it back. */
  toggleOne(): void {
    const name = this.random.pick(OPTIONAL);
    if (!this.omitted.delete(name)) this.omitted.add(name);
  }

  mend(): void {
    for (const name of MEMBERS) if (isBad(this.members[name].image)) this.retag(name);
  }

  get request() {
    const common = { healthcheck: { interval: "2s", retries: 2 }, stopGracePeriod: "3s" };
    const value = (kind: "config" | "secret", name: "settings" | "token") => {
      const sealed = btoa(this.contents[name]);
      return { kind, name, sealed, fingerprints: [sealed] };
    };
    const names = MEMBERS.filter((name) => !this.omitted.has(name));
    return {
      name: STACK,
      services: names.map((name) => ServiceSpec.parse({ name, ...common, ...this.members[name] })),
      values: [value("config", "settings"), value("secret", "token")],
      prune: false,
      dryRun: false,
    };
  }
}

export const isBad = (image = "") => /crash|sick|missing/.test(image);
