// A node's DNS on loopback: 127.0.1.0/24 is its subnet, and 127.0.2.x are mock upstream servers.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as dns from "dns-packet";
import { onTestFinished } from "vitest";
import type { Clock } from "../../platform/platform.ts";
import { framed, messagesOf } from "./framing.ts";
import type { Mesh } from "./name-table.ts";
import { type LocalTask, Resolver } from "./resolver.ts";

export const GATEWAY = "127.0.1.1";
export const FRONT = "127.0.1.2";
export const LONER = "127.0.1.9";

/** Moves only when told to. */
export class ManualClock implements Clock {
  readonly bootId = "";
  #now = 0;
  readonly #timers = new Set<{ at: number; callback(): void }>();

  now = () => this.#now;

  setTimer(delayMs: number, callback: () => void) {
    const timer = { at: this.#now + delayMs, callback };
    this.#timers.add(timer);
    return () => void this.#timers.delete(timer);
  }

  advance(ms: number): void {
    const end = this.#now + ms;
    for (;;) {
      const [next] = [...this.#timers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at);
      this.#now = next?.at ?? end;
      if (!next) return;
      this.#timers.delete(next);
      next.callback();
    }
  }
}

export const queryFor = (name: string, type = "A", fields: dns.Packet = {}) =>
  dns.encode({ id: 7, flags: dns.RECURSION_DESIRED, questions: [{ name, type: type as "A" }], ...fields });

export const addressesIn = ({ answers = [] }: dns.Packet) => answers.map((record) => (record as dns.StringAnswer).data);

/** Finds a free port, below those that the kernel hands to outgoing sockets of other tests. */
async function listenSomewhere(listen: (port: number) => Promise<unknown>): Promise<number> {
  for (let attempts = 1; ; attempts++) {
    const port = 10_000 + Math.floor(Math.random() * 9_000);
    try {
      await listen(port);
      return port;
    } catch (error) {
      if (attempts === 10) throw error;
    }
  }
}

/** Answers every name with its own address, unless its `mood` says otherwise. */
export async function anUpstream(address: string, port: number) {
  const upstream = { heard: [] as Buffer[], names: [] as string[], mood: "well" as "well" | "silent" | "failing" };
  function respond(query: Buffer): Buffer | undefined {
    const { id, questions = [] } = dns.decode(query);
    upstream.heard.push(query);
    upstream.names.push(questions[0]?.name ?? "");
    if (upstream.mood === "silent") return undefined;
    if (upstream.mood === "failing") return dns.encode({ type: "response", id, flags: 2 });
    return dns.encode({ type: "response", id, answers: [{ type: "A", name: "x", ttl: 300, data: address }] });
  }
  const udp = createSocket("udp4", (query, from) => {
    const response = respond(query);
    if (response) udp.send(response, from.port, from.address);
  });
  const tcp = createServer(async (socket) => {
    const { value } = await messagesOf(socket.on("error", () => {})).next();
    const response = respond(value);
    if (response) socket.end(framed(response));
  });
  onTestFinished(() => void [udp.close(), tcp.close()]);
  await Promise.all([once(udp, "listening"), udp.bind(port, address), once(tcp.listen(port, address), "listening")]);
  return upstream;
}

const inShop = (name: string, addresses: string[], aliases: string[] = []) => ({
  name: `shop_${name}`,
  stack: "shop",
  networks: [{ name: "shop_default", aliases }],
  addresses,
});

export const MESH: Mesh = {
  range: "127.0.0.0/16",
  subnet: "127.0.1.0/24",
  stacks: ["shop", "Blog"],
  services: [
    inShop("front", [FRONT]),
    inShop("store", ["10.0.0.1", "10.0.0.2", "127.0.1.3"], ["db.prod.svc.cluster.local", "either", "cache"]),
    inShop("cache", ["10.0.0.3"], ["either"]),
    inShop("idle", []),
    inShop("probe", [GATEWAY]),
    { name: "loner" },
  ],
  asked: {},
};

export async function aNode(resolvConfText = "nameserver 127.0.2.1\n") {
  const folder = mkdtempSync(join(tmpdir(), "muster-names-"));
  const resolvConf = join(folder, "resolv.conf");
  writeFileSync(resolvConf, resolvConfText);
  let upstream!: Awaited<ReturnType<typeof anUpstream>>;
  const upstreamPort = await listenSomewhere(async (port) => {
    upstream = await anUpstream("127.0.2.1", port);
  });
  const tasks: LocalTask[] = [
    { service: "shop_front", address: FRONT, isUp: true },
    { service: "shop_store", address: "127.0.1.3", isUp: true },
    { service: "loner", address: LONER, isUp: true },
  ];
  const [clock, logged, changes] = [new ManualClock(), [] as string[], [] as string[][]];
  const names: Resolver = new Resolver({
    log: (_, message) => logged.push(message),
    onChange: () => changes.push(names.asked),
    localTasks: () => tasks,
    ...{ clock, resolvConf, upstreamPort },
  });
  names.update(MESH);
  const port = await listenSomewhere((port) => names.listen(GATEWAY, port));
  onTestFinished(async () => {
    await names.close();
    rmSync(folder, { recursive: true });
  });

  async function aSocket(from = FRONT) {
    const socket = createSocket("udp4");
    onTestFinished(() => void socket.close());
    await Promise.all([once(socket, "listening"), socket.bind(0, from)]);
    await Promise.all([once(socket, "connect"), socket.connect(port, GATEWAY)]);
    return socket;
  }
  const dial = (from = FRONT) => connect({ host: GATEWAY, port, localAddress: from }).on("error", () => {});
  async function overUdp(query: Buffer, from?: string) {
    const socket = await aSocket(from);
    socket.send(query);
    const [response] = await once(socket, "message");
    return { ...dns.decode(response), bytes: response as Buffer };
  }
  async function overTcp(query: Buffer) {
    const { value } = await messagesOf(dial().end(framed(query))).next();
    return dns.decode(value);
  }
  const lookUp = async (name: string, from?: string) => addressesIn(await overUdp(queryFor(name), from));
  return {
    names,
    clock,
    tasks,
    logged,
    changes,
    upstream,
    upstreamPort,
    resolvConf,
    port,
    aSocket,
    dial,
    overUdp,
    overTcp,
    lookUp,
  };
}
