import type { ResolutionRequest, TagResolution } from "../../../schemas/api/resolution.ts";
import type { PullResult } from "../../../schemas/protocol/sync.ts";
import { whyUnusable } from "../../core/nodes/node-status.ts";
import { pullersFor, whyNoPuller } from "../../core/nodes/pullers.ts";
import type { State } from "../../core/state/state.ts";
import type { Platform } from "../platform/platform.ts";

const MAX_NODES = 3;

/** A pull that hangs looks like a slow one, so after this another node is asked as well. */
const PATIENCE_MS = 30_000;

export interface Pull {
  id: string;
  nodeId: string;
  nodeName: string;
  askedAt: number;
  result?: PullResult;
}

/** The search for what one tag names: nodes are asked to pull it, one after another, until one gives a digest. */
export class TagLookup {
  readonly #pulls: Pull[] = [];
  #failure: string | undefined;

  constructor(
    readonly image: string,
    private readonly platform: Pick<Platform, "randomId">,
    private readonly ring: (nodeId: string) => void,
  ) {}

  /** Those whose results are still wanted. */
  get openPulls(): Pull[] {
    return this.#success ? [] : this.#pulls.filter(({ result }) => !result);
  }

  /** The first digest stands. */
  settle(pull: Pull, result: PullResult): void {
    this.release();
    pull.result = result;
  }

  /** Lets the nodes that are pulling it learn that they may stop, and drop the login. */
  release(): void {
    for (const { nodeId } of this.openPulls) this.ring(nodeId);
  }

  /** Gives up on nodes that are gone, and asks a further one if that is due. */
  advance(state: State, services: ResolutionRequest["services"], now: number): void {
    for (const pull of this.openPulls) {
      const node = state.nodes.get(pull.nodeId);
      const error = node ? whyUnusable(node, "docker") : "the node was removed";
      if (error !== undefined) this.settle(pull, { error });
    }
    if (this.#success || this.#failure || this.openPulls.some(({ askedAt }) => now < askedAt + PATIENCE_MS)) return;
    const pullers = this.#pulls.length < MAX_NODES ? pullersFor(state, services) : [];
    const next = pullers.find(({ id }) => !this.#pulls.some(({ nodeId }) => nodeId === id));
    if (next) {
      this.#pulls.push({ id: this.platform.randomId(), nodeId: next.id, nodeName: next.name, askedAt: now });
      this.ring(next.id);
    } else if (this.openPulls.length === 0) {
      this.#failure = this.#errors || whyNoPuller(state);
    }
  }

  view(services: string[]): TagResolution {
    const tag = { image: this.image, services };
    const success = this.#success;
    if (success) return { ...tag, state: "resolved", digest: success.digest, node: success.node };
    if (this.#failure) return { ...tag, state: "failed", reason: this.#failure };
    return { ...tag, state: "pending", nodes: this.openPulls.map(({ nodeName }) => nodeName) };
  }

  /** A pin that is another name for the same image stays, so that nothing restarts. */
  digestFor(pin: string | undefined): string | undefined {
    const success = this.#success;
    return success?.aliases?.find((alias) => alias === pin) ?? success?.digest;
  }

  get #success() {
    for (const { result, nodeName } of this.#pulls) {
      if (result && "digest" in result) return { ...result, node: nodeName };
    }
    return undefined;
  }

  /** Each one once, with the nodes that met it. */
  get #errors(): string {
    const nodesBy = new Map<string, string[]>();
    for (const { result, nodeName } of this.#pulls) {
      if (result && "error" in result) nodesBy.set(result.error, [...(nodesBy.get(result.error) ?? []), nodeName]);
    }
    return Array.from(nodesBy, ([error, nodes]) => `on ${nodes.join(", ")}: ${error}`).join("; ");
  }
}
