import { randomBytes } from "node:crypto";
import { statSync } from "node:fs";
import { availableParallelism, totalmem } from "node:os";
import type { Platform } from "../platform/platform.ts";
import { preferIpv4 } from "./address.ts";
import { folderDisk } from "./disk.ts";
import { streamLog } from "./log.ts";
import { bootId } from "./process-identity.ts";
import { HttpTransport } from "./transport.ts";

/** Where Node's name differs from the one that images use. */
const ARCHITECTURES: Partial<Record<string, string>> = { x64: "amd64", ia32: "386", ppc64: "ppc64le" };

/** The real world, as the agent sees it. */
export function hostPlatform(folder: string, advertised?: string): Platform & { transport: HttpTransport } {
  const transport = new HttpTransport();
  const platform = { os: process.platform, arch: ARCHITECTURES[process.arch] ?? process.arch };
  const capacity = { cpus: availableParallelism(), memoryBytes: totalmem() };
  let identity: string | undefined;
  let known: { local: string; address: string } | undefined;
  return {
    clock: {
      now: () => Number(process.hrtime.bigint() / 1_000_000n),
      // Hosts that share a kernel share its boot id. A copy of the folder still has an inode of its own.
      get bootId() {
        identity ??= `${bootId()}/${statSync(folder).ino}`;
        return identity;
      },
      setTimer(delayMs, callback) {
        const timer = setTimeout(callback, delayMs);
        return () => clearTimeout(timer);
      },
    },
    random: Math.random,
    randomId: () => randomBytes(16).toString("hex"),
    transport,
    disk: folderDisk(folder),
    log: streamLog(process.stderr),
    localAddress: () => transport.localAddress,
    describeHost() {
      const local = transport.localAddress;
      if (local && local !== known?.local) known = { local, address: preferIpv4(local) };
      return { platform, capacity, address: advertised ?? known?.address };
    },
  };
}
