import { expect, it } from "vitest";
import { byDomain } from "./domain-changes.ts";

const [A, B] = [{ host: "a.example" }, { host: "b.example", port: 80, path: "/", exact: true, certificate: "own" }];
const changes = (from: object[], to: object[]) =>
  byDomain({ field: "domains", from: JSON.stringify(from), to: JSON.stringify(to) });

it("names only the domains that come and go", () => {
  expect(changes([A, { host: "c.example", path: "/api" }], [A, B])).toEqual([
    { field: "domain", from: "c.example/api", to: null },
    { field: "domain", from: null, to: "b.example:80/ (exact, certificate own)" },
  ]);
});

it("still shows a change that only reorders them", () => {
  expect(changes([A, { host: "c.example" }], [{ host: "c.example" }, A])).toEqual([
    { field: "domains", from: "a.example, c.example", to: "c.example, a.example" },
  ]);
});
