import { randomBytes } from "node:crypto";
import type { Address } from "../../agent/control-plane/client.ts";
import { ProxyFeed } from "../../agent/ingress/proxy-feed.ts";
import { join } from "../../agent/membership/join.ts";
import type { Transport } from "../../agent/platform/platform.ts";
import { memoryDisk } from "../../agent/storage/memory-disk.fixture.ts";
import { StateFiles } from "../../agent/storage/state-files.ts";
import { SyncLoop } from "../../agent/sync/sync-loop.ts";
import type { Converger } from "../../agent/tasks/converger.ts";
import type { Environment } from "../../agent/tasks/environment.ts";
import { InstantConverger } from "./instant-converger.ts";
import { lightProxyHost } from "./light-proxy.ts";
import { CountedTransport, type Traffic } from "./traffic.ts";

const randomId = () => randomBytes(16).toString("hex");

function environment(transport: Transport, number: number): Environment {
  const host = {
    platform: { os: "linux", arch: "amd64" },
    capacity: { cpus: 16, memoryBytes: 2 ** 36 },
    address: `10.0.${number >> 8}.${number & 255}`,
  };
  return {
    clock: {
      now: () => Math.floor(performance.now()),
      bootId: randomId(),
      setTimer(delayMs, callback) {
        const timer = setTimeout(callback, delayMs);
        return () => clearTimeout(timer);
      },
    },
    random: Math.random,
    randomId,
    transport,
    disk: memoryDisk(),
    log: () => {},
    runtimes: [],
    describeHost: () => host,
  };
}

/** The production sync loop and transport, with no engine and no disk, so that thousands fit in one process. */
export class LightAgent {
  readonly name: string;
  readonly converger = new InstantConverger();
  readonly transport: CountedTransport;
  readonly #stop = new AbortController();

  constructor(
    private readonly number: number,
    traffic: Traffic,
  ) {
    this.name = `node-${number}`;
    this.transport = new CountedTransport(traffic);
  }

  /** Resolves once it has joined. */
  async start(address: Address): Promise<void> {
    const env = environment(this.transport, this.number);
    const stateFiles = new StateFiles(env.disk, env.log);
    const identity = await join(env, stateFiles, address, this.name, this.#stop.signal);
    if (!identity) return;
    const labels = { zone: `zone-${this.number % 3}` };
    const options = { identity, labels, joinToken: undefined, proxy: new ProxyFeed(env, lightProxyHost) };
    void new SyncLoop(env, stateFiles, this.converger as unknown as Converger, options).run(this.#stop.signal);
  }

  die(): void {
    this.transport.cut();
    this.#stop.abort();
  }

  stop(): void {
    this.#stop.abort();
    this.transport.close();
  }
}
