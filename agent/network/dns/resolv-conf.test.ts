import { expect, it } from "vitest";
import { parseResolvConf } from "./resolv-conf.ts";

it("reads servers and the last search list, however the file was saved", () => {
  const lines = [
    "\ufeffnameserver 10.0.0.1 # the router",
    "; nameserver 10.0.0.9",
    "domain old.example",
    "  nameserver\tfe80::1%eth0",
    "nameserver dns.example",
    "search Corp.Example. . lan",
    "options ndots:2",
    "nameserver 10.0.0.3",
    "nameserver 10.0.0.4",
  ];
  expect(parseResolvConf(lines.join("\r\n"))).toEqual({
    servers: ["10.0.0.1", "fe80::1%eth0", "10.0.0.3"],
    searchDomains: ["corp.example", "lan"],
  });
});

it("takes a file without servers to mean this host", () => {
  expect(parseResolvConf("# nothing\n")).toEqual({ servers: ["127.0.0.1"], searchDomains: [] });
});
