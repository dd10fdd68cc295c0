import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import type { Clock } from "../../platform/platform.ts";

/** As many as the C libraries use. */
const MAX_SERVERS = 3;
export const REREAD_MS = 1_000;

export interface ResolverSettings {
  servers: string[];
  /** In lower case, without a final dot. */
  searchDomains: string[];
}

/** As resolv.conf(5) has it: what isn't understood is skipped, the last search list counts, and the default is local. */
export function parseResolvConf(text: string): ResolverSettings {
  const servers: string[] = [];
  let searchDomains: string[] = [];
  for (const line of text.split(/[\r\n]+/)) {
    const [keyword, ...values] = line
      .replace(/[#;].*/, "")
      .trim()
      .split(/\s+/);
    if (keyword === "nameserver" && values[0] && isIP(values[0])) servers.push(values[0]);
    if (keyword === "search" || keyword === "domain") {
      searchDomains = values.map((domain) => domain.toLowerCase().replace(/\.$/, "")).filter(Boolean);
    }
  }
  return { servers: servers.length > 0 ? servers.slice(0, MAX_SERVERS) : ["127.0.0.1"], searchDomains };
}

/** The host's settings. The file is read again rather than watched, since it is often a link that gets replaced. */
export class ResolvConf {
  #settings = parseResolvConf("");
  #readAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly path: string,
    private readonly clock: Clock,
  ) {}

  get settings(): ResolverSettings {
    if (this.clock.now() - this.#readAt < REREAD_MS) return this.#settings;
    this.#readAt = this.clock.now();
    try {
      const text = readFileSync(this.path, "utf8");
      // Some DHCP clients empty or remove the file before they write it.
      if (text !== "") this.#settings = parseResolvConf(text);
    } catch {
      // The last settings stand.
    }
    return this.#settings;
  }
}
