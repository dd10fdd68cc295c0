import type { Host } from "../../test/testbed/support/host.ts";
import type { Testbed } from "../../test/testbed/support/testbed.ts";

/** An orchestrator at its default settings, driven through its own command line. */
export interface Contender {
  /** Resolves when these hosts are ready for work. */
  form(hosts: Host[]): Promise<void>;
  /** Submits a service that runs once on every node, and doesn't wait for it. */
  deploy(service: string, image: string): Promise<void>;
  undeploy(service: string): Promise<void>;
  /** Sets a host joining, and doesn't wait for it. */
  join(host: Host): Promise<void>;
  leave(host: Host): Promise<void>;
  isDown(host: Host): Promise<boolean>;
  dispose(): Promise<void>;
}

export type ContenderFactory = (testbed: Testbed) => Promise<Contender>;
