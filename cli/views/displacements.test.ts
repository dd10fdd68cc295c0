import { expect, it } from "vitest";
import { displacedImages, displacedVolumes } from "./displacements.ts";

const built = { name: "web", image: "muster.internal/web@sha256:1" };
const named = { name: "web", image: "shop/web:1" };

it("tells of a built image that the registry's replaces, and of no other change of image", () => {
  expect(displacedImages([built], [named], ["web"])).toEqual([expect.stringContaining("the registry's shop/web:1")]);
  expect(displacedImages([built], [named], [])).toEqual([]);
  expect(displacedImages([built], [built], ["web"])).toEqual([]);
  expect(displacedImages([named], [named], ["web"])).toEqual([]);
});

it("tells of a volume that configs replace, but not of one that they join", () => {
  const volume = { name: "db", mounts: [{ type: "volume", source: "shop_data", target: "/d" }] };
  const files = { name: "db", configs: [{ source: "shop_a", target: "/d/a" }] };
  expect(displacedVolumes([volume], [files])).toEqual([expect.stringContaining("in place of the volume shop_data")]);
  expect(displacedVolumes([volume], [{ ...volume, ...files }])).toEqual([]);
  expect(displacedVolumes([{ ...volume, ...files }], [files])).toEqual([]);
});
