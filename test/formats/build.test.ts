// biome-ignore-all lint/suspicious/noTemplateCurlyInString: Compose's own syntax
import { basename, join, resolve } from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { buildNotes } from "../../cli/formats/build-notes.ts";
import { defaultFiles } from "../../cli/formats/compose/default-files.ts";
import { readWorkload } from "../../cli/formats/read.ts";
import { placeholderImage, repositoryFor } from "../../cli/formats/reader/build.ts";
import { ServiceSpec } from "../../schemas/spec/service-spec.ts";
import { describeUnless } from "../support/requirements.ts";
import { ask, compose, isInstalled } from "./oracles.ts";
import { aFolder, containing, problemsOf, read } from "./support.ts";

const web = (lines: string, rest = "") => `services:\n  web:\n${lines.replace(/^/gm, "    ")}\n${rest}`;

it("gives a service without an image a placeholder, which is never looked up", async () => {
  const { services, builds } = await read(web("build: ./absent\nplatform: linux/arm64\npull_policy: never"));
  expect(services[0].image).toBe("muster.internal/app_web");
  expect(services[0].pullPolicy).toBeUndefined();
  const context = expect.stringMatching(/^\/.*\/app\/absent$/);
  expect(builds).toEqual([
    { service: "app_web", isOptional: false, context, platforms: ["linux/arm64"], flags: [], env: {} },
  ]);
});

it.each([
  ["", true, "always"],
  ["pull_policy: build", false, undefined],
])("keeps the image that is named beside build and %j", async (line, isOptional, pullPolicy) => {
  const { services, builds } = await read(web(`build: .\nimage: shop/web\n${line}`));
  expect([services[0].image, services[0].pullPolicy, builds[0].isOptional]).toEqual([
    "shop/web",
    pullPolicy,
    isOptional,
  ]);
});

it("turns the other keys into flags", async () => {
  const file = web(
    `build:
  context: web
  dockerfile: ../Dockerfile.prod
  platforms: [linux/amd64, linux/arm64]
  args: [A=b=c, FROM_FILE, UNSET, EMPTY=]
  target: prod
  labels: {team: shop}
  tags: [web:1]
  network: host
  cache_from: [web:0]
  cache_to: ["type=inline"]
  no_cache: true
  no_cache_filter: deps
  pull: true
  secrets: [key, {source: token, target: npm}]
  ssh: [default, deploy=keys/id]
  extra_hosts: {db: "::1"}
  shm_size: 1m
  ulimits: {nofile: {soft: 1, hard: 2}, nproc: 3}
  additional_contexts: {base: "docker-image://alpine", shared: ./shared}
  entitlements: [network.host]
  privileged: true
  x-bake: {}`,
    "secrets: {key: {file: 'a,b'}, token: {environment: TOKEN}}",
  );
  const { builds, secrets } = await read(file, { beside: { ".env": "FROM_FILE=1\nTOKEN=hush" } });
  const folder = resolve(builds[0].context, "..");
  expect(builds[0]).toMatchObject({
    dockerfile: `${folder}/Dockerfile.prod`,
    platforms: ["linux/amd64", "linux/arm64"],
    env: { TOKEN: "hush" },
  });
  expect(builds[0].flags.join(" ").replaceAll(folder, "/app")).toBe(
    `--build-arg=A=b=c --build-arg=FROM_FILE=1 --build-arg=EMPTY= --target=prod --label=team=shop --tag=web:1
    --network=host --cache-from=web:0 --cache-to=type=inline --no-cache --no-cache-filter=deps --pull
    --secret=id=key,"src=/app/a,b" --secret=id=npm,env=TOKEN --ssh=default --ssh=deploy=/app/keys/id --add-host=db:::1
    --shm-size=1048576 --ulimit=nofile=1:2 --ulimit=nproc=3:3 --build-context=base=docker-image://alpine
    --build-context=shared=/app/shared --allow=network.host --allow=security.insecure`.replace(/\s+/g, " "),
  );
  expect(secrets).toBeUndefined();
});

it("leaves a URL, and the Dockerfile in it, as they are", async () => {
  const build = { context: "https://example.com/shop.git#main:web", dockerfile: "ops/Dockerfile" };
  expect((await read(web(`build: ${JSON.stringify(build)}`))).builds).toMatchObject([build]);
});

it.each([
  ["build: {contxt: .}", "did you mean context?"],
  ["build: [.]", "must be text"],
  ["build: {dockerfile: a, dockerfile_inline: b}", "can't go with dockerfile"],
  ["build: {additional_contexts: [base=service:base]}", "each service is built by itself"],
  ["build: {secrets: [token]}", "TOKEN isn't set"],
  ["build: {secrets: [outer]}", "comes from this machine"],
  ["build: {platforms: [linux/amd64]}\nplatform: linux/arm64", "isn't among build.platforms"],
])("refuses %j", async (lines, problem) => {
  const secrets = "secrets: {token: {environment: TOKEN}, outer: {external: true}}";
  expect(await problemsOf(web(lines, secrets))).toEqual(containing(problem));
});

it("runs the named image of a service that can't be built", async () => {
  const file = web("image: a:1\nbuild: {secrets: [token]}", "secrets: {token: {environment: TOKEN}}");
  expect(await read(file)).toMatchObject({ builds: [], notes: containing("--build leaves this service out") });
});

it.each([
  ["build: .\nimage: shop/web", "docker.io/shop/web:latest", ["app_worker"]],
  ["build: {tags: [web:2]}", "web:2", ["app_worker"]],
  ["build: .", "app-web", ["app_worker"]],
  ["build: .\nimage: shop/web", "shop/web:2", undefined],
])("shares %j with a service of the image %s: %j", async (lines, image, sharedWith) => {
  const { builds } = await read(web(lines, `  worker: {image: "${image}"}`));
  expect(builds.map((build) => build.sharedWith)).toEqual([sharedWith]);
});

it("says nothing of --build when that is given", async () => {
  expect((await read(web("build: .\nimage: a:1"), { buildsAll: true })).notes).toEqual([]);
});

it.each([
  ["absent", ["app/absent, isn't a folder"]],
  [".", ["app/Dockerfile"]],
  ["{context: api, dockerfile: Prod}", ["app/api/Prod"]],
  ["api", []],
  ["{dockerfile_inline: FROM a}", []],
  ["https://example.com/a.git", []],
])("notes what the build %s lacks", async (build, missing) => {
  const { builds } = await read(web(`build: ${build}`), { beside: { "api/Dockerfile": "FROM a" } });
  expect(builds.flatMap(buildNotes)).toEqual(containing("builds nothing", ...missing));
});

it("has a repository of its own for any service's name", () => {
  expect(new Set(["web", "Web", "web_", "web-"].map(repositoryFor)).size).toBe(4);
  fc.assert(
    fc.property(fc.stringMatching(/^[aB1][aB1_.-]{0,62}$/), (name) => {
      ServiceSpec.parse({ name, image: placeholderImage(name) });
    }),
  );
});

describeUnless(!isInstalled("docker-compose") && "docker-compose", "beside docker-compose", () => {
  it("agrees on builds that are overridden, extended and included", async () => {
    const variables = { SET: "shell", COMPOSE_FILE: "compose.yml:more.yml" };
    const folder = aFolder({
      "base/base.yml": `services:
  base: {build: {context: src, args: [A=1, B=1, SET=base], additional_contexts: [lib=../lib], cache_from: [a]}}
  bare: {build: {target: bare}}`,
      "inner/compose.yml": "services: {inner: {build: {dockerfile: ops/Dockerfile}}, short: {build: ./short}}",
      "compose.yml": `include: [inner/compose.yml]
services:
  web:
    extends: {file: base/base.yml, service: base}
    build: {args: {B: 2, SET: null}, labels: [a=1], cache_from: [b], additional_contexts: {own: ./own}}
  bare: {extends: {file: base/base.yml, service: bare}}
  api: {build: ./api}
  job: {build: {context: ./old, target: job, dockerfile: Job}}
  gone: {build: ., image: a}`,
      "more.yml": `services:
  web: {build: {labels: {b: 2}}}
  api: {build: {target: prod}}
  job: {build: ./new}
  gone: {build: !reset null}`,
    });
    const paths = defaultFiles(folder, { environment: variables });
    const workload = await readWorkload(
      paths.map((path) => ({ path })),
      { environment: variables },
    );
    expect(workload.builds).toHaveLength(6);
    expect(await compose({ path: paths[0], paths, variables, workload })).toEqual([]);
  });

  it.each([
    ["docker-compose.yaml docker-compose.yml compose.override.yaml docker-compose.override.yml", ""],
    ["compose.yml docker-compose.yaml compose.override.yaml compose.override.yml sub/other.yml", "sub"],
    ["compose.yaml sub/docker-compose.yml compose.override.yaml", "sub"],
    ["compose.yaml a.yml b.yml", "", "COMPOSE_FILE=a.yml:b.yml"],
  ])("finds the same files among %s, from %j", async (names, below, dotenv = "") => {
    const files = names.split(" ").map((name) => [name, `services: {${basename(name)}: {image: a}}`]);
    const folder = join(aFolder({ ...Object.fromEntries(files), ".env": dotenv }), below);
    const model = await ask("docker-compose", ["config", "--format", "json"], join(folder, "any"));
    const found = defaultFiles(folder, { environment: {} }).map((path) => basename(path));
    expect(found.sort()).toEqual(Object.keys(model.services).sort());
  });
});
