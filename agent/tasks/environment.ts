import type { Network, NetworkContext } from "../network/network.ts";
import type { Platform } from "../platform/platform.ts";
import type { Runtime } from "../runtimes/runtime.ts";

/** The platform, with all that runs tasks on it. */
export interface Environment extends Platform {
  runtimes: readonly Runtime[];
  /** Carries on with the sections that were saved. Without it, the node takes no part in the network. */
  openNetwork?: ((context: NetworkContext) => Network) | undefined;
}
