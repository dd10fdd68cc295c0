import { readFileSync } from "node:fs";
import { isIPv6 } from "node:net";
import { networkInterfaces } from "node:os";

/** Programs that are told a node's address mostly listen on IPv4 alone, so a host that has both is known by that. */
export function preferIpv4(address: string): string {
  if (!isIPv6(address)) return address;
  const interfaces = networkInterfaces();
  const own = Object.values(interfaces).find((all) => all?.some((one) => one.address === address.split("%")[0]));
  const candidates = [...(own ?? []), ...(interfaces[defaultInterface() ?? ""] ?? [])];
  // These are a link's own, and the other end of a translator to IPv6.
  return (
    candidates.find((one) => one.family === "IPv4" && !/^169\.254\.|^192\.0\.0\./.test(one.address))?.address ?? address
  );
}

/** Of IPv4's default route, where IPv6 comes through a tunnel of its own. */
function defaultInterface(): string | undefined {
  if (process.platform !== "linux") return undefined;
  return /^(\S+)\t00000000\t/m.exec(readFileSync("/proc/net/route", "utf8"))?.[1];
}
