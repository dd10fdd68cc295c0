import { type HostingVariables, LOCATIONS, type Plan } from "../../schemas/primitives/hosting.ts";
import { RequestError } from "../common/request-error.ts";
import type { DiskBinding } from "./disk.ts";

/** On Cloudflare, and not under `muster server`. */
export const isHosted = ({ DISK }: DiskBinding) => DISK === undefined;

export function planOf(bindings: DiskBinding & HostingVariables): Plan | undefined {
  if (!isHosted(bindings)) return undefined;
  return bindings.MUSTER_PLAN === "paid" ? "paid" : "free";
}

/** A mistake is refused, because an object that was made in the wrong place stays there. */
export function placement({ MUSTER_LOCATION: wanted }: HostingVariables) {
  if (!wanted) return undefined;
  const locationHint = LOCATIONS.find((location) => location === wanted);
  if (locationHint) return { locationHint };
  throw new RequestError("not_configured", `the variable MUSTER_LOCATION must be one of ${LOCATIONS.join(", ")}`);
}

/** The URL parser has already turned every other spelling of an address into one of these two. */
const IP_ADDRESS = /^(?:\[.*\]|[\d.]+)$/;

/** Why this Worker can't fetch a URL, if that is known beforehand. */
export const whyUnreachable = (bindings: DiskBinding, url: string) =>
  isHosted(bindings) && IP_ADDRESS.test(new URL(url).hostname)
    ? "a Worker on Cloudflare can't reach an IP address, so give the receiver a public DNS name"
    : undefined;
