import { ENTRY_POINTS, PROXY_SERVICE, TOP_PRIORITY } from "../../schemas/primitives/proxy.ts";
import type { CertificatesSection, Order, OrderResult } from "../../schemas/protocol/ingress.ts";
import type { Assignments, SyncAnswer } from "../../schemas/protocol/sync.ts";
import { messageOf, type Platform } from "../platform/platform.ts";

export const CHALLENGE_PATH = "/.well-known/acme-challenge/";

const RETRY_MS = 5_000;

/** What a proxy needs of its host. A real one supplies it, and so does the simulator. */
export interface ProxyHost {
  /** Replaces a file in the folder that the proxy watches. */
  write(name: string, text: string): void;
  /** Answers the CA's challenges from now on, and gives the URL at which it does. */
  answerChallenges(thumbprint: string): Promise<string>;
  /** Never rejects. */
  fulfil(order: Order, signal: AbortSignal): Promise<OrderResult>;
  close(): void;
}

function tlsConfiguration({ certificates }: CertificatesSection) {
  const pairs = certificates.map((pem) => ({ certFile: pem, keyFile: pem }));
  // Without a default, Traefik would make an RSA key at every change.
  return pairs.length > 0
    ? { tls: { certificates: pairs, stores: { default: { defaultCertificate: pairs[0] } } } }
    : {};
}

function challengeConfiguration(url: string) {
  const service = "muster.challenges";
  const rule = `PathPrefix(\`${CHALLENGE_PATH}\`)`;
  return {
    http: {
      routers: { [service]: { entryPoints: [ENTRY_POINTS.http], rule, priority: TOP_PRIORITY, service } },
      services: { [service]: { loadBalancer: { servers: [{ url }] } } },
    },
  };
}

/** Traefik runs each file as a Go template, so a label must not be able to open an action. */
const asPlainText = (json: string) => json.replace(/\{(?=\{)/g, "\\u007b");

/**
 * Gives this node's proxy its routes and certificates, as files in memory. They outlast the agent and the proxy, so
 * either may restart while the control plane is away.
 */
export class ProxyFeed {
  holds: { routes?: string; certificates?: string } = {};
  /** As JSON, by file name. */
  readonly #unwritten = new Map<string, string>();
  #complaint: string | undefined;
  #cancelRetry = () => {};
  #cancelListenRetry = () => {};

  constructor(
    private readonly env: Platform,
    readonly host: ProxyHost,
  ) {}

  accept({ routes, certificates }: SyncAnswer, assignments: Assignments): void {
    // Its files go with its container, so what was held must be sent again if it comes back.
    if (!assignments.tasks.some(({ service }) => service === PROXY_SERVICE)) this.close();
    if (certificates) {
      this.holds.certificates = certificates.hash;
      this.#put("certificates.yml", JSON.stringify(tlsConfiguration(certificates)));
      void this.#answerChallenges(certificates);
    }
    if (routes) {
      this.holds.routes = routes.hash;
      this.#put("routes.yml", routes.configuration);
    }
  }

  close(): void {
    this.holds = {};
    this.#unwritten.clear();
    this.#cancelRetry();
    this.#cancelListenRetry();
    this.host.close();
  }

  async #answerChallenges(section: CertificatesSection, hasComplained = false): Promise<void> {
    const { hash, thumbprint } = section;
    this.#cancelListenRetry();
    try {
      const url = await this.host.answerChallenges(thumbprint);
      if (this.holds.certificates === hash) this.#put("challenges.yml", JSON.stringify(challengeConfiguration(url)));
    } catch (error) {
      if (this.holds.certificates !== hash) return;
      if (!hasComplained) this.env.log("error", `can't answer the CA's challenges: ${messageOf(error)}`);
      // The section isn't sent again until a certificate changes, and none can be had without this.
      this.host.close();
      this.#cancelListenRetry = this.env.clock.setTimer(RETRY_MS, () => void this.#answerChallenges(section, true));
    }
  }

  #put(name: string, json: string): void {
    this.#unwritten.set(name, json);
    this.#write();
  }

  #write(): void {
    this.#cancelRetry();
    try {
      for (const [name, json] of this.#unwritten) {
        this.host.write(name, asPlainText(json));
        this.#unwritten.delete(name);
      }
      this.#complaint = undefined;
    } catch (error) {
      if (messageOf(error) !== this.#complaint) this.env.log("error", `can't update the proxy: ${messageOf(error)}`);
      this.#complaint = messageOf(error);
      this.#cancelRetry = this.env.clock.setTimer(RETRY_MS, () => this.#write());
    }
  }
}
