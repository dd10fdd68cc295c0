import type { Resolution, ResolutionRequest } from "../../../schemas/api/resolution.ts";
import { canonical, withVersion } from "../../../schemas/primitives/image-name.ts";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import type { PullRequest, PullResult } from "../../../schemas/protocol/sync.ts";
import { RequestError } from "../../common/request-error.ts";
import { digestOf } from "../../core/services/templates.ts";
import type { State } from "../../core/state/state.ts";
import type { Platform } from "../platform/platform.ts";
import { TagLookup } from "./tag-lookup.ts";

const TAGS_AT_ONCE = 8;
const SILENT_CLIENT_MS = 15_000;

interface Work {
  /** By the tag's canonical name. */
  lookups: Map<string, TagLookup>;
  cancelExpiry(): void;
}

/** Has nodes find what tags name, for as long as a client keeps asking. It stores nothing. */
export class TagResolver {
  readonly #resolutions = new Map<string, Work>();

  constructor(
    private readonly platform: Platform,
    private readonly ring: (nodeId: string) => void,
  ) {}

  /** Takes the work a step further, and says how it stands. An answer with nothing pending ends it. */
  resolve(state: State, request: ResolutionRequest, now: number): Resolution {
    const earlier = this.#resolutions.get(request.id ?? "");
    if (!earlier && this.#resolutions.size >= LIMITS.resolutions) {
      throw new RequestError(
        "unavailable",
        `${LIMITS.resolutions} clients are already looking tags up: try again shortly`,
      );
    }
    const id = (earlier && request.id) ?? this.platform.randomId();
    const wanted = byTag(request.services);
    const lookups = earlier?.lookups ?? new Map<string, TagLookup>();
    for (const [key, lookup] of lookups) {
      if (wanted.has(key)) continue;
      lookup.release();
      lookups.delete(key);
    }
    earlier?.cancelExpiry();
    this.#resolutions.set(id, {
      lookups,
      cancelExpiry: this.platform.setTimer(SILENT_CLIENT_MS, () => this.#close(id)),
    });

    let pending = 0;
    const digests: Resolution["digests"] = [];
    const tags = Array.from(wanted, ([key, { image, services }]) => {
      const lookup = lookups.get(key) ?? new TagLookup(image, this.platform, this.ring);
      lookups.set(key, lookup);
      if (pending < TAGS_AT_ONCE) lookup.advance(state, services, now);
      const view = lookup.view(services.map(({ name }) => name));
      if (view.state === "pending") pending++;
      for (const { name } of services) {
        const digest = lookup.digestFor(pinOf(state, name));
        if (digest) digests.push({ service: name, digest });
      }
      return view;
    });
    if (pending === 0) this.#close(id);
    return { id, tags, digests };
  }

  /** What this node is being asked to pull. */
  requestsFor(nodeId: string): PullRequest[] {
    return this.#pullsOn(nodeId).map(({ pull, lookup }) => ({ id: pull.id, image: lookup.image }));
  }

  /** A result that nobody waits for any more is dropped. */
  receive(nodeId: string, id: string, result: PullResult): void {
    const asked = this.#pullsOn(nodeId).find(({ pull }) => pull.id === id);
    asked?.lookup.settle(asked.pull, result);
  }

  closeAll(): void {
    for (const id of [...this.#resolutions.keys()]) this.#close(id);
  }

  #pullsOn(nodeId: string) {
    return [...this.#resolutions.values()]
      .flatMap(({ lookups }) => [...lookups.values()])
      .flatMap((lookup) => lookup.openPulls.flatMap((pull) => (pull.nodeId === nodeId ? { pull, lookup } : [])));
  }

  #close(id: string): void {
    const work = this.#resolutions.get(id);
    this.#resolutions.delete(id);
    work?.cancelExpiry();
    for (const lookup of work?.lookups.values() ?? []) lookup.release();
  }
}

function pinOf(state: State, name: string): string | undefined {
  const service = state.services.get(name);
  return service && digestOf(state, service);
}

function byTag(services: ResolutionRequest["services"]) {
  const tags = new Map<string, { image: string; services: ResolutionRequest["services"] }>();
  for (const service of services) {
    const image = withVersion(service.image);
    const tag = tags.get(canonical(image)) ?? { image, services: [] };
    tag.services.push(service);
    tags.set(canonical(image), tag);
  }
  return tags;
}
