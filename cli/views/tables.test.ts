import { expect, it } from "vitest";
import { REVISIONS, SERVICES, TASKS } from "./tables.ts";

it.each([
  [`muster.internal/web@sha256:${"0123456789abcdef".repeat(4)}`, "muster.internal/web@sha256:0123456789ab"],
  ["web:0123456789abcdef", "web:0123456789abcdef"],
])("lists the image %s as %s", (image, shown) => {
  const cells = [SERVICES.IMAGE({ image }), TASKS.IMAGE({ image }), REVISIONS.IMAGE({ spec: { image } })];
  expect(cells).toEqual([shown, shown, shown]);
});
