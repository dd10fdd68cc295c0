import { Command } from "@commander-js/extra-typings";
import { split } from "shlex";
import { expect, it } from "vitest";
import type { DomainSpec } from "../../schemas/spec/domain.ts";
import { addDomainFlags } from "./domain-flags.ts";
import { applyEdits } from "./flag.ts";

function edit(domains: DomainSpec[], flags: string) {
  const command = new Command().exitOverride().configureOutput({ writeErr() {} });
  const edits = addDomainFlags(command, "update");
  command.parse(split(flags), { from: "user" });
  return applyEdits({ name: "web", image: "nginx", domains }, edits()).domains;
}

const OWN = { host: "a.example", path: "/api", port: 80, certificate: "own" };

it("adds domains as people type or paste them", () => {
  expect(edit([], "--domain https://A.example/ --domain-add bücher.example:http/api")).toStrictEqual([
    { host: "a.example" },
    { host: "xn--bcher-kva.example", port: "http", path: "/api" },
  ]);
});

it("replaces the one with the same host and path, which keeps its certificate", () => {
  expect(edit([OWN, { host: "a.example" }], "--domain a.example:81/api/")).toStrictEqual([
    { ...OWN, port: 81 },
    { host: "a.example" },
  ]);
  expect(edit([{ ...OWN, exact: true }], "--domain a.example:81/api")).toEqual([{ ...OWN, port: 81, exact: true }]);
});

it("gives a certificate only to the domains beside it, and takes it off", () => {
  expect(edit([OWN], "--domain-certificate new --domain b.example")).toEqual([
    OWN,
    { host: "b.example", certificate: "new" },
  ]);
  expect(edit([OWN], "--domain a.example/api --domain-certificate ''")).toStrictEqual([
    { host: "a.example", path: "/api" },
  ]);
});

it("removes before it adds, and leaves no empty list", () => {
  expect(edit([OWN], "--domain a.example/api --domain-rm a.example/api")).toEqual([
    { host: "a.example", path: "/api" },
  ]);
  expect(edit([OWN], "--domain-rm a.example:80/api")).toBeUndefined();
});

it.each([
  ["--domain-rm a.example", "web has no domain a.example to remove: it has a.example/api"],
  ["--domain-certificate own", "give the domain too"],
  ["--domain a.example --domain-certificate a --domain b.example --domain-certificate b", "a command for each"],
  ["--domain a.example:1 --domain a.example:2", "a.example is given twice"],
  ["--domain :80", "HOST[:PORT][/PATH]"],
  ["--domain a.example,b.example", "one HOST"],
])("refuses %s", (flags, message) => {
  expect(() => edit([OWN], flags)).toThrow(message);
});
