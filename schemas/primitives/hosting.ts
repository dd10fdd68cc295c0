// The Worker's variables, which `muster cloud deploy` sets.

/** Where Cloudflare can be asked to make a Durable Object. */
export const LOCATIONS = [
  "wnam",
  "enam",
  "sam",
  "weur",
  "eeur",
  "apac",
  "apac-ne",
  "apac-se",
  "oc",
  "afr",
  "me",
] as const;

export const PLANS = ["free", "paid"] as const;
export type Plan = (typeof PLANS)[number];

export interface HostingVariables {
  /** One of `LOCATIONS`. It counts only when an object is first called. */
  MUSTER_LOCATION?: string | undefined;
  /** A Worker can't find out its account's plan. Anything but "paid" is taken for the free one. */
  MUSTER_PLAN?: string | undefined;
}
