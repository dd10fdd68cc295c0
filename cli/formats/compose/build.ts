// The `build` section, as arguments of `docker build`.
import { resolve } from "node:path";
import { type Build, placeholderImage } from "../reader/build.ts";
import type { Field, KeyHandler, KeyHandlers } from "../reader/field.ts";
import { all, noted, readElsewhere, unlessDefault } from "../reader/key-handlers.ts";
import { bytes } from "../reader/units.ts";
import { valueText } from "./environment.ts";
import { asBuild, asMap, hostList, unique } from "./merge.ts";
import { type Context, declared, localPath, readKeys } from "./project.ts";

const isUrl = (text: string) => /^(?:[a-z][a-z\d+-]+:\/\/|git@|github\.com\/)/.test(text);

const pathOrUrl = (field: Field) => (isUrl(field.text()) ? field.text() : localPath(field, field.text()));

/** `docker build` reads these flags' values as CSV. */
const csv = (...fields: string[]) =>
  fields.map((field) => (/[",\n]/.test(field) ? `"${field.replaceAll('"', '""')}"` : field)).join(",");

function contextOf(service: Field, section: Field): string {
  const context = section.get("context");
  return context?.text() ? pathOrUrl(context) : service.origin.folder;
}

/** The folder that a service is built from, if it is built from one. */
export function buildFolderOf(service: Field): string | undefined {
  const section = service.get("build");
  const context = section?.attempt(() => contextOf(service, asBuild(section)));
  return context === undefined || isUrl(context) ? undefined : context;
}

export const namesImage = (service: Field) =>
  Boolean(service.get("image")?.data || service.get("x-muster")?.get("image"));

/** Whether each apply builds the service, and not only one with --build. */
export const isAlwaysBuilt = (service: Field) =>
  service.get("build") !== undefined && (!namesImage(service) || service.get("pull_policy")?.data === "build");

/** For what is valid in Compose, and can't be built here. */
type Cannot = (field: Field, why: string) => void;

function readSecrets(context: Context, list: Field, build: Build, cannot: Cannot): void {
  const keyOf = (use: Field) => (use.isMap ? use.need("source") : use).text();
  const idOf = (use: Field) => use.get("target")?.text() || keyOf(use);
  list.with(unique(list.items(), idOf)).each((use) => {
    const ownership = all("uid gid mode", noted("set it in the Dockerfile's RUN --mount"));
    if (use.isMap) readKeys(use, { ...all("source target", readElsewhere), ...ownership });
    const { field } = declared(context, "secrets", keyOf(use), use);
    const [file, variable] = [field.get("file"), field.get("environment")?.text()];
    const add = (source: string) => void build.flags.push(`--secret=${csv(`id=${idOf(use)}`, source)}`);
    if (file) return add(`src=${localPath(file, file.text())}`);
    if (!variable) return cannot(use, "a build's secret comes from this machine: give it a file or an environment");
    const value = context.lookup(variable);
    if (value === undefined) return cannot(use, `the variable ${variable} isn't set: set it in the shell or in .env`);
    build.env[variable] = value;
    add(`env=${variable}`);
  });
}

function flagHandlers(context: Context, build: Build, cannot: Cannot): KeyHandlers {
  const add = (flag: string, value: string | number) => void build.flags.push(`--${flag}=${value}`);
  const text = (flag: string) => (field: Field) => field.text() && add(flag, field.text());
  const texts = (flag: string) => (list: Field) => list.with(list.oneOrMore()).each(text(flag));
  const toggle = (flag: string) => (field: Field) => field.boolean() && build.flags.push(flag);
  const entries =
    (read: (name: string, field: Field) => void): KeyHandler =>
    (map) =>
      asMap(map).eachEntry(read);

  return {
    args: entries((name, field) => {
      const value = field.data === null ? context.lookup(name) : valueText(field);
      if (value === undefined) field.note(`${name} isn't set in this shell, so the Dockerfile's default applies`);
      else add("build-arg", `${name}=${value}`);
    }),
    target: text("target"),
    labels: entries((name, field) => add("label", `${name}=${valueText(field)}`)),
    tags: texts("tag"),
    network: text("network"),
    cache_from: texts("cache-from"),
    cache_to: texts("cache-to"),
    no_cache: toggle("--no-cache"),
    no_cache_filter: texts("no-cache-filter"),
    pull: toggle("--pull"),
    secrets: (list) => readSecrets(context, list, build, cannot),
    ssh: (keys) =>
      asMap(keys.isMap ? keys : keys.with(keys.oneOrMore())).eachEntry((id, path) =>
        add("ssh", path.data ? `${id}=${localPath(path, path.text())}` : id),
      ),
    extra_hosts: (hosts) =>
      hosts.with(hostList(hosts)).each((field) => {
        const [, host, address] =
          /^([^=:]+)[=:]\[?(.*?)\]?$/.exec(field.text()) ?? field.refuse("must be HOST:ADDRESS");
        add("add-host", `${host}:${address}`);
      }),
    shm_size: (field) => bytes(field) && add("shm-size", bytes(field)),
    ulimits: (limits) =>
      limits.eachEntry((name, field) => {
        if (field.isMap) readKeys(field, all("soft hard", readElsewhere));
        const sides = ["soft", "hard"].map((side) => (field.isMap ? field.need(side) : field).integer());
        add("ulimit", `${name}=${sides.join(":")}`);
      }),
    additional_contexts: entries((name, field) => {
      if (!field.text().startsWith("service:")) add("build-context", `${name}=${pathOrUrl(field)}`);
      else cannot(field, "each service is built by itself: make the other's image a stage of this Dockerfile");
    }),
    entitlements: texts("allow"),
    privileged: toggle("--allow=security.insecure"),
    isolation: unlessDefault(noted("it is for Windows containers"), "default"),
    ...all("provenance sbom", unlessDefault(noted("Muster keeps no attestations"), "false")),
  };
}

export function readBuild(context: Context, given: Field): void {
  const { service, draft, stack } = context;
  const isOptional = !isAlwaysBuilt(service);
  if (!namesImage(service)) draft.put(given, { image: placeholderImage(draft.name) });
  const section = asBuild(given);
  const build: Build = { service: draft.name, isOptional, context: contextOf(service, section), flags: [], env: {} };

  let isPossible = true;
  const cannot: Cannot = (field, why) => {
    if (!isOptional) field.refuse(why);
    // The service can still run the image that it names.
    field.note(`--build leaves this service out, since ${why}`);
    isPossible = false;
  };
  readKeys(section, {
    context: readElsewhere,
    dockerfile: (field) => {
      if (field.text()) build.dockerfile = isUrl(build.context) ? field.text() : resolve(build.context, field.text());
    },
    dockerfile_inline: (field) => {
      if (build.dockerfile) field.refuse("can't go with dockerfile: keep one");
      build.dockerfileInline = field.text();
    },
    platforms: (list) => {
      if (list.items().length > 0) build.platforms = list.texts();
    },
    ...flagHandlers(context, build, cannot),
  });

  const platform = service.get("platform");
  if (platform?.text()) {
    build.platforms ??= [platform.text()];
    if (!build.platforms.includes(platform.text())) cannot(platform, "it isn't among build.platforms: add it there");
  }
  if (!isPossible) return;
  if (isOptional && !context.buildsAll)
    given.note("is used only with --build: without it, the nodes pull the image that the file names");
  stack.builds.push(build);
}
