import type { ProxyHost } from "../../../agent/ingress/proxy-feed.ts";
import { PROXY_SERVICE } from "../../../schemas/primitives/proxy.ts";
import type { Order, OrderResult } from "../../../schemas/protocol/ingress.ts";
import { type Certificate, covers, readCertificate } from "./certificates.ts";
import type { Engine } from "./engine.ts";
import type { Internet } from "./internet.ts";

const SELF_CHECK_MS = 100;

/** The agent that is using the proxy. */
interface Agent {
  /** Never ends once the agent is dead. */
  wait(delayMs: number): Promise<void>;
  cleanUps: (() => void)[];
}

/** One host's folder of files for its proxy, what Traefik would make of them, and the agent's side of the CA. */
export class SimulatedProxy {
  readonly files = new Map<string, string>();
  /** No file can be written. */
  memoryIsFull = false;
  /** The agent can't listen for challenges. */
  hasNoPorts = false;
  #listener: { url: string; thumbprint: string } | undefined;
  #ports = 0;

  constructor(
    private readonly node: string,
    private readonly engine: Engine,
    private readonly internet: Internet,
  ) {}

  get routes() {
    return this.#read("routes.yml");
  }

  get certificates(): Certificate[] {
    const pairs: { certFile: string }[] = this.#read("certificates.yml")?.tls?.certificates ?? [];
    return pairs.map(({ certFile }) => JSON.parse(certFile));
  }

  certificateFor(host: string): Certificate | undefined {
    const { certificates } = this;
    return certificates.find((one) => one.host === host) ?? certificates.find((one) => covers(one, host));
  }

  /** Where the requests for a domain without a path go, sorted. Undefined if it has no route. */
  serversOf(host: string): string[] | undefined {
    const { routers = {}, services = {} } = this.routes?.http ?? {};
    const router = Object.values<{ rule: string; service: string }>(routers).find(
      ({ rule }) => rule === `Host(\`${host}\`)`,
    );
    return router && services[router.service].loadBalancer.servers.map(({ url }: { url: string }) => url).sort();
  }

  /** Whether a challenge gets through the proxy to an agent that knows this account. */
  answers(thumbprint: string): boolean {
    const listener = this.#listener;
    const isRouted = listener && this.files.get("challenges.yml")?.includes(`"${listener.url}"`);
    return Boolean(isRouted) && listener?.thumbprint === thumbprint && this.engine.running(PROXY_SERVICE).length > 0;
  }

  hostFor(agent: Agent): ProxyHost {
    const close = () => {
      this.#listener = undefined;
    };
    agent.cleanUps.push(close);
    return {
      write: (name, text) => {
        if (this.memoryIsFull) throw new Error("ENOSPC: no space left on device");
        this.files.set(name, text);
      },
      answerChallenges: async (thumbprint) => {
        if (this.hasNoPorts && !this.#listener) throw new Error("EMFILE: too many open files");
        this.#listener = { url: this.#listener?.url ?? `http://127.0.0.1:${++this.#ports}`, thumbprint };
        return this.#listener.url;
      },
      fulfil: (order, signal) =>
        this.#fulfil(order, agent, signal).catch((error: Error) => ({ failure: { error: error.message } })),
      close,
    };
  }

  async #fulfil({ host, acme, insist, secret }: Order, { wait }: Agent, signal: AbortSignal): Promise<OrderResult> {
    const { internet } = this;
    if (secret === undefined) throw new Error("the order has no key");
    if (!acme) return { certificate: readCertificate(atob(secret), host) };
    await wait(SELF_CHECK_MS);
    signal.throwIfAborted();
    const misdirected = internet.whyMisdirected(host, acme.thumbprint);
    if (misdirected && !insist) return { failure: { misdirected } };
    if (!internet.caIsUp) return { failure: { misdirected, error: "the CA can't be reached" } };
    const result = internet.order(this.node, host, acme);
    await wait(internet.validationMs);
    return "failure" in result ? { failure: { misdirected, ...result.failure } } : result;
  }

  #read(name: string) {
    const text = this.files.get(name);
    return text && JSON.parse(text);
  }
}
