/** The global service that runs Traefik. */
export const PROXY_SERVICE = "muster-ingress";

/** Where its container finds the files that its agent keeps for it. */
export const PROXY_FOLDER = "/etc/muster-ingress";

/** Traefik's names for ports 80 and 443, as its own documentation has them. */
export const ENTRY_POINTS = { http: "web", https: "websecure" } as const;

/** Above every priority that a domain or a label can have. */
export const TOP_PRIORITY = 2_000_000_000;

/** What the ACME account's key and each certificate are encrypted under. */
export const ACCOUNT_LABEL = "ingress account";
export const certificateLabel = (host: string) => `certificate ${host}`;
