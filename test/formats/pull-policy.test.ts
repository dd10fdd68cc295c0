import { describe, expect, it } from "vitest";
import { containing, problemsOf, read, specOf } from "./support.ts";

const PINNED = `web:latest@sha256:${"a".repeat(64)}`;

describe("Compose's pull_policy", () => {
  const aFile = (image: string, policy = "", more = "") =>
    `services:\n  web:\n    image: ${image}\n    pull_policy: ${policy}\n    ${more}\n`;

  it.each([
    ["web:1", "", undefined],
    ["web:1", "always", "always"],
    ["web:1", "missing", undefined],
    ["web:1", "if_not_present", undefined],
    ["web:latest", "", "always"],
    ["registry:5000/web", "missing", "always"],
    ["web", "never", "never"],
    [PINNED, "", undefined],
  ])("for %s, given as '%s', is %s", async (image, policy, meaning) => {
    const { services, notes } = await read(aFile(image, policy));
    expect([services[0].pullPolicy, notes]).toEqual([meaning, []]);
  });

  it.each(["daily", "weekly", "every_1d12h"])("%s looks the tag up at each apply, and says so", async (policy) => {
    const { services, notes } = await read(aFile("web:1", policy));
    expect([services[0].pullPolicy, notes]).toEqual(["always", containing("at each apply")]);
  });

  it("yields to x-muster", async () => {
    expect(await specOf(aFile("web", "", "x-muster: {pullPolicy: missing}"))).toMatchObject({ pullPolicy: "missing" });
  });

  it("is refused when misspelt", async () => {
    expect(await problemsOf(aFile("web", "allways"))).toEqual(containing("pull_policy: must be always, missing"));
  });
});

it.each([
  ["web:1", "", undefined],
  ["web:1", "Always", "always"],
  ["web:latest", "", "always"],
  ["web", '""', "always"],
  ["web:latest", "IfNotPresent", undefined],
  ["web", "Never", "never"],
  [PINNED, "", undefined],
])("Kubernetes' imagePullPolicy for %s, given as '%s', is %s", async (image, policy, meaning) => {
  const containers = `[{name: web, image: "${image}", imagePullPolicy: ${policy}}]`;
  const file = `apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {template: {spec: {containers: ${containers}}}}\n`;
  expect((await specOf(file)).pullPolicy).toBe(meaning);
});

it.each([
  ["web:1", false, undefined],
  ["web:1", true, "always"],
  ["web:latest", false, "always"],
  ["web", false, "always"],
])("Nomad's force_pull for %s, given as %s, is %s", async (image, force, meaning) => {
  const config = `config {\nimage = "${image}"\nforce_pull = ${force}\n}`;
  const file = `job "web" {\ngroup "web" {\ntask "web" {\ndriver = "docker"\n${config}\n}\n}\n}\n`;
  expect((await specOf(file)).pullPolicy).toBe(meaning);
});
