import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { COMPATIBILITY_DATE, DURABLE_OBJECTS } from "./worker-config.ts";

const wrangler = readFileSync(new URL("../../wrangler.toml", import.meta.url), "utf8");

it("runs the Worker as wrangler.toml deploys it", () => {
  const bindings = [...wrangler.matchAll(/name = "(\w+)"\nclass_name = "(\w+)"/g)].map((match) => match.slice(1));
  expect(Object.entries(DURABLE_OBJECTS).map(([name, { className }]) => [name, className])).toEqual(bindings);
  expect(wrangler).toContain(`compatibility_date = "${COMPATIBILITY_DATE}"`);
});

it("keeps the keys that existing data is stored under", () => {
  expect(DURABLE_OBJECTS).toMatchObject({
    CLUSTER: { unsafeUniqueKey: "muster-clusters" },
    DIRECTORY: { unsafeUniqueKey: "muster-directory" },
    SESSION: { unsafeUniqueKey: "muster-sessions" },
  });
});
