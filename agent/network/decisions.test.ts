import { describe, expect, it } from "vitest";
import type { Disk } from "../platform/platform.ts";
import { memoryDisk } from "../storage/memory-disk.fixture.ts";
import { StateFiles } from "../storage/state-files.ts";
import { takeAddress } from "./addresses.ts";
import { changesTo } from "./firewall.ts";
import { fittingMtu, type HostLinks, ownAddress, routeInTheWay } from "./host-links.ts";
import { KEY_FILE, publicKeyIn } from "./key.ts";
import { PublicAddress } from "./public-address.ts";
import { resourceNamesOf } from "./resource-names.ts";
import { Sections } from "./sections.ts";

const RANGE = "10.192.0.0/11";
const SUBNET = "10.192.3.0/24";

const savedOn = (disk: Disk) => new StateFiles(disk, () => {});

describe("addresses", () => {
  it("come back into use last, across restarts of the agent", () => {
    const disk = memoryDisk();
    const take = (...inUse: string[]) => takeAddress(savedOn(disk), SUBNET, new Set(inUse));
    const old = take();
    const whileInUse = Array.from({ length: 400 }, () => take(old));
    const afterwards = Array.from({ length: 250 }, () => take());
    expect(old).toBe("10.192.3.2");
    expect(whileInUse).not.toContain(old);
    expect(afterwards.indexOf(old)).toBe(248);
  });

  it("run out with an error", () => {
    const all = new Set(Array.from({ length: 256 }, (_, last) => `10.192.3.${last}`));
    expect(() => takeAddress(savedOn(memoryDisk()), SUBNET, all)).toThrow(`every address of ${SUBNET} is in use`);
  });
});

describe("the key", () => {
  it("has the public half that RFC 7748 gives", () => {
    const disk = memoryDisk();
    const base64 = (hex: string) => Buffer.from(hex, "hex").toString("base64");
    disk.write(KEY_FILE, base64("77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a"), true);
    expect(publicKeyIn(disk)).toBe(base64("8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a"));
  });

  it("is made anew when damaged, and then kept", () => {
    const disk = memoryDisk();
    disk.write(KEY_FILE, "cut sho", true);
    expect(publicKeyIn(disk)).toBe(publicKeyIn(disk));
  });
});

describe("rules", () => {
  const chains = [{ table: "nat", hook: "POSTROUTING", rules: ["-o wg -j ACCEPT"] }];
  const jump = "POSTROUTING -j MUSTER-a-POSTROUTING";
  const nat = (...rules: string[]) =>
    ["*nat", ":MUSTER-a-POSTROUTING - [0:0]", ...rules, "-A MUSTER-a-POSTROUTING -o wg -j ACCEPT", "COMMIT"].join("\n");

  it("are left alone behind another node's, and moved ahead of the engine's", () => {
    expect(changesTo(nat("-A POSTROUTING -j MUSTER-b-POSTROUTING", `-A ${jump}`), "MUSTER-a", chains)).toBe("");
    expect(changesTo(nat("-A POSTROUTING -j MASQUERADE", `-A ${jump}`), "MUSTER-a", chains)).toBe(
      `*nat\n-D ${jump}\n-I POSTROUTING 1 -j MUSTER-a-POSTROUTING\nCOMMIT\n`,
    );
  });

  it("of another node aren't removed", () => {
    expect(changesTo(nat(`-A ${jump}`), "MUSTER-b", [])).toBe("");
  });
});

describe("the host", () => {
  const resourceNames = resourceNamesOf({ clusterId: "c", node: "a" });
  const link = (ifname: string, mtu: number, local: string, scope = "global") => ({
    ifname,
    mtu,
    flags: [],
    addr_info: [{ local, scope }],
  });
  const hostWith = (mtu: number, ...routes: HostLinks["routes"]): HostLinks => ({
    links: [link("lo", 65_536, "127.0.0.1", "host"), link("eth0", mtu, "192.0.2.5"), link("vpn", 1_280, "100.64.0.9")],
    routes: [{ dst: "default", dev: "eth0" }, ...routes],
  });

  it("gets an MTU that fits its links, and never a jumbo one", () => {
    expect([1_460, 9_001].map((mtu) => fittingMtu(hostWith(mtu), "192.0.2.5"))).toEqual([1_380, 1_420]);
    expect(fittingMtu(hostWith(1_500), "100.64.0.9")).toBe(1_200);
  });

  it("doesn't advertise loopback when the control plane is on it", () => {
    expect(ownAddress(hostWith(1_500), ["127.0.0.1"])).toBe("192.0.2.5");
  });

  it("names a route that overlaps, but not its own, nor a VPN's default", () => {
    const own = [
      { dst: RANGE, dev: resourceNames.tunnel },
      { dst: RANGE, metric: resourceNames.metric },
      { dst: "0.0.0.0/1", dev: "vpn" },
    ];
    expect(routeInTheWay(hostWith(1_500, ...own), RANGE, resourceNames)).toBeUndefined();
    expect(routeInTheWay(hostWith(1_500, { dst: "10.0.0.0/8", dev: "vpn" }), RANGE, resourceNames)).toContain(
      "10.0.0.0/8 on vpn",
    );
    expect(routeInTheWay(hostWith(1_500, { dst: RANGE, dev: "mu-wg-0" }), RANGE, resourceNames)).toContain(
      "another node",
    );
  });
});

it("keeps the first public address until it is no longer seen", () => {
  const publicAddress = new PublicAddress();
  const seen = (address: string, minute: number) => {
    publicAddress.note(address, minute * 60_000);
    return publicAddress.address;
  };
  expect([seen("127.0.0.1", 0), seen("::ffff:192.0.2.1", 0), seen("192.0.2.2", 5), seen("192.0.2.2", 11)]).toEqual([
    undefined,
    "192.0.2.1",
    "192.0.2.1",
    "192.0.2.2",
  ]);
});

it("holds sections across a restart, drops empty pages, and holds nothing once off", () => {
  const disk = memoryDisk();
  const peer = { node: "b", publicKey: `${"A".repeat(43)}=`, subnet: SUBNET, port: 1, address: "b" };
  const mesh = {
    range: RANGE,
    subnet: SUBNET,
    stacks: [],
    services: [{ name: "s", addresses: ["10.192.3.2", "10.192.4.2"] }],
    asked: {},
  };
  const accept = (answer: Parameters<Sections["accept"]>[0]) => {
    new Sections(savedOn(disk)).accept(answer);
    return new Sections(savedOn(disk));
  };
  accept({ network: { hash: "n", mesh }, peers: { 0: { hash: "a", peers: [peer] }, 1: { hash: "b", peers: [peer] } } });
  expect(accept({ peers: { 0: { hash: "e", peers: [] } } }).holds).toEqual({ network: "n", peers: { 1: "b" } });
  const { holds, peers, mesh: last } = accept({ network: { hash: "e" } });
  expect([holds, peers, last?.services]).toEqual([{}, [], [{ name: "s", addresses: ["10.192.3.2"] }]]);
});
