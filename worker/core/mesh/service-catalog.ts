import { type KnownService, shortName } from "../../../schemas/protocol/mesh.ts";
import { Groups } from "../primitives/groups.ts";
import { canonical } from "../primitives/hash.ts";
import type { State } from "../state/state.ts";

type Entry = Omit<KnownService, "addresses">;

const scopesOf = ({ stack, networks = [] }: Entry) => [
  ...(stack === undefined ? [] : [`stack ${stack}`]),
  ...networks.map(({ name }) => `network ${name}`),
];

/** What services are called, and which belong together. */
export class ServiceCatalog {
  readonly entries = new Map<string, Entry>();
  readonly stacks: string[];
  /** Equal for two catalogues that say the same. */
  readonly text: string;
  readonly #byName = new Groups<string>();
  readonly #byScope = new Groups<string>();

  constructor({ services }: State) {
    for (const name of [...services.keys()].sort()) {
      const { stack, networks } = services.get(name)?.spec ?? {};
      const entry = { name, stack, networks };
      this.entries.set(name, entry);
      this.#byName.add(name.toLowerCase(), name);
      if (stack !== undefined) this.#byName.add(`${shortName(entry)}.${stack}`.toLowerCase(), name);
      for (const scope of scopesOf(entry)) this.#byScope.add(scope, name);
    }
    this.stacks = [...new Set([...this.entries.values()].flatMap(({ stack }) => stack ?? []))].sort();
    this.text = canonical([...this.entries.values()]);
  }

  /** The services that a name means, from anywhere in the cluster. */
  named(name: string): string[] {
    return [...this.#byName.get(name)];
  }

  /** The services that share a stack or a network with any of these. */
  neighboursOf(services: Iterable<string>): string[] {
    const scopes = new Set([...services].flatMap((name) => scopesOf(this.entries.get(name) ?? { name })));
    return [...scopes].flatMap((scope) => [...this.#byScope.get(scope)]);
  }
}
