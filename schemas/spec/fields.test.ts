import { expect, it } from "vitest";
import { featuresOf } from "../protocol/template.ts";
import { templateFor } from "./fields.ts";
import { ServiceSpec } from "./service-spec.ts";

const templateWith = (mount: object) =>
  templateFor(ServiceSpec.parse({ name: "a", image: "a", mounts: [mount] }), { versionOf: () => "", isMeshOn: false });

it.each([
  [{ type: "tmpfs", target: "/a", mode: 0o700 }, { options: ["exec"] }, ["tmpfsOptions"]],
  [{ type: "tmpfs", target: "/a" }, { options: [] }, []],
  [{ type: "volume", target: "/a" }, { mode: 0o777 }, ["volumeModes"]],
  [{ type: "volume", target: "/a" }, { alsoAt: [{ target: "/b" }] }, ["mountAliases"]],
])("keeps %j as released agents know it, and for %j asks for %j", (mount, more, features) => {
  const [plain, template] = [templateWith(mount), templateWith({ ...mount, ...more })];
  expect(template.mounts).toEqual([mount]);
  expect(featuresOf(template).filter((feature) => !featuresOf(plain).includes(feature))).toEqual(features);
});
