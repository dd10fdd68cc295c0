import type { AcmeSettings, OrderResult } from "../../../schemas/protocol/ingress.ts";
import { readCertificate } from "./certificates.ts";
import type { Host } from "./host.ts";

export interface CaRequest {
  at: number;
  host: string;
  /** At one CA. */
  account: string;
  node: string;
  isRefused: boolean;
}

/** DNS, and every CA. */
export class Internet {
  /** The names of the machines that a host points to. One without a record follows the proxies that answer. */
  readonly records = new Map<string, string[]>();
  /** Hosts that are refused whatever DNS says, as by a CAA record or a rate limit. */
  readonly refusals = new Map<string, { retryAfterMs?: number | undefined }>();
  readonly requests: CaRequest[] = [];
  caIsUp = true;
  lifetimeMs = 90 * 86_400_000;
  validationMs = 2_000;

  constructor(
    private readonly hosts: Host[],
    /** The CA goes by the control plane's clock, so that a step of that is time passing and no dispute. */
    private readonly clocks: { now(): number; date(): number },
  ) {}

  /** For the host that is being added. */
  get nextAddress(): string {
    const number = this.hosts.length + 1;
    return `198.18.${number >> 8}.${number & 255}`;
  }

  whyMisdirected(host: string, thumbprint: string): string | undefined {
    const answering = this.hosts.filter(({ proxy }) => proxy.answers(thumbprint)).map(({ name }) => name);
    const names = this.records.get(host) ?? answering;
    if (names.length === 0) return `DNS has no record for ${host}`;
    const deaf = names.find((name) => !answering.includes(name));
    return deaf && `DNS points ${host} to ${deaf}, where port 80 doesn't answer`;
  }

  /** The CA judges an order at once. Its answer takes `validationMs` to reach the node. */
  order(node: string, host: string, { directory, thumbprint }: AcmeSettings): OrderResult {
    const refused = this.refusals.get(host);
    const refusal = refused
      ? "the CA won't issue for it"
      : this.whyMisdirected(host, thumbprint) && "validation failed";
    const serial = this.requests.push({
      at: this.clocks.now(),
      host,
      account: `${thumbprint} at ${directory}`,
      node,
      isRefused: Boolean(refusal),
    });
    if (refusal) return { failure: { refusal, ...refused } };
    const [issuer, expiresAt] = [new URL(directory).hostname, this.clocks.date() + this.lifetimeMs];
    return { certificate: readCertificate(JSON.stringify({ host, issuer, expiresAt, key: `key ${serial}` }), host) };
  }
}
