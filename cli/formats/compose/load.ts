// From Compose files to one model: variables filled in, and `extends`, `include` and later files merged.
import { existsSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import type { Field, Origin } from "../reader/field.ts";
import { readElsewhere } from "../reader/key-handlers.ts";
import { FILE_LIMITS } from "../reader/limits.ts";
import { suggestion } from "../reader/nearest.ts";
import { LimitExceeded } from "../reader/report.ts";
import { decode, readBytes, readSideFile, type Source, shownPath } from "../reader/source.ts";
import type { ReadOptions } from "../reader/stack-draft.ts";
import { readYaml } from "../reader/yaml.ts";
import { readDotenv } from "./dotenv.ts";
import { interpolate, interpolateAll, type Lookup } from "./interpolation.ts";
import { merge, withoutResets } from "./merge.ts";

const without = (field: Field, key: string) => field.with(new Map(field.entries().filter(([name]) => name !== key)));

function withDotenv(outer: Lookup, sources: Source[]): Lookup {
  const values = new Map<string, Field>();
  const lookup: Lookup = (name) => outer(name) ?? values.get(name)?.text();
  for (const source of sources) for (const [name, value] of readDotenv(source, lookup)) values.set(name, value);
  return lookup;
}

/** A folder named `.env` is commonly Python's, and no concern of Compose. */
const defaultEnvFile = (folder: string) =>
  [resolve(folder, ".env")].filter((path) => existsSync(path) && !statSync(path).isDirectory());

export function variablesIn(origin: Origin, options: ReadOptions): Lookup {
  const envFiles = (options.envFiles?.length ? options.envFiles : defaultEnvFile(origin.folder)).map((path) => {
    const file = shownPath(resolve(path));
    return { ...origin, file, text: decode(readBytes(path, { file }), file) };
  });
  const given = new Map(Object.entries({ ...options.environment, ...options.variables }));
  return withDotenv((name) => given.get(name), envFiles);
}

export function loadModel(roots: [Field, ...Field[]], options: ReadOptions) {
  const { origin } = roots[0];
  const variables = variablesIn(origin, options);
  const named = roots.findLast((root) => root.get("name"))?.get("name");
  const derived =
    variables("COMPOSE_PROJECT_NAME") ||
    (named && interpolate(named.text(), variables, named)) ||
    basename(origin.folder);
  const name =
    options.name ??
    derived
      .toLowerCase()
      .replace(/[^\w-]/g, "")
      .replace(/^[_-]+/, "");
  const lookup: Lookup = (variable) => (variable === "COMPOSE_PROJECT_NAME" ? name : variables(variable));
  return { name, lookup, model: withoutResets(new Loader().combine(roots, lookup, [])) };
}

class Loader {
  readonly #opened = new Map<string, Field[]>();

  /** `trail` holds the files whose `include` led here. */
  combine([first, ...rest]: [Field, ...Field[]], lookup: Lookup, trail: string[]): Field {
    const prepare = (root: Field) =>
      this.#include(this.#extendAll(interpolateAll(root, lookup), lookup), lookup, trail);
    return rest.reduce((model, root) => merge(model, prepare(root)), prepare(first));
  }

  #open(name: Field, folder = dirname(resolve(name.origin.folder, name.text()))): [Field, ...Field[]] {
    const id = `${resolve(name.origin.folder, name.text())}\0${folder}`;
    if (this.#opened.size > FILE_LIMITS.files)
      throw new LimitExceeded(name, `more than ${FILE_LIMITS.files} files are included or extended`);
    const roots = this.#opened.get(id) ?? readYaml({ ...readSideFile(name), folder });
    this.#opened.set(id, roots);
    const [first, ...rest] = roots;
    for (const root of roots) for (const field of root.walk()) name.origin.report.spend(field);
    return first ? [first, ...rest] : name.refuse("names a file that is empty or broken");
  }

  #extendAll(root: Field, lookup: Lookup): Field {
    const services = root.get("services");
    if (!services?.isMap) return root;
    const extended = services
      .entries()
      .map(([name, service]): [string, Field] => [
        name,
        service.attempt(() => this.#extend(service, services, lookup, [])) ?? service,
      ]);
    return root.with(new Map([...root.entries(), ["services", services.with(new Map(extended))]]));
  }

  #extend(service: Field, siblings: Field | undefined, lookup: Lookup, trail: string[]): Field {
    const link = service.get("extends");
    if (!link) return service;
    const id = `${service.file}:${service.key}`;
    if (trail.includes(id) || trail.length > FILE_LIMITS.nesting)
      link.refuse("goes round in a circle: remove one extends");
    if (link.isMap) link.read({ service: readElsewhere, file: readElsewhere });
    const name = (link.isMap ? link.need("service") : link).text();
    const file = link.get("file");
    const services = file ? interpolateAll(this.#open(file)[0], lookup).get("services") : siblings;
    const names = services?.entries().map(([name]) => name) ?? [];
    const base =
      services?.get(name) ?? link.refuse(`there is no service ${name}: ${suggestion(name, names, "define it")}`);
    const merged = merge(
      this.#extend(base, services, lookup, [...trail, id]),
      without(service, "extends"),
      "services/*",
    );
    for (const field of merged.walk()) link.origin.report.spend(field);
    return service.with(merged.data);
  }

  #include(root: Field, outer: Lookup, trail: string[]): Field {
    let model = without(root, "include");
    root.get("include")?.attempt((list) =>
      list.each((entry) => {
        if (entry.isMap) entry.read({ path: readElsewhere, project_directory: readElsewhere, env_file: readElsewhere });
        const [first = entry.refuse("needs a path"), ...more] = (entry.isMap ? entry.need("path") : entry).oneOrMore();
        const path = resolve(entry.origin.folder, first.text());
        if (trail.includes(path)) entry.refuse("includes a file that includes this one");
        const folder = resolve(entry.origin.folder, entry.get("project_directory")?.text() ?? dirname(path));
        const envFiles = entry.get("env_file")?.oneOrMore() ?? defaultEnvFile(folder).map((file) => entry.with(file));
        const lookup = withDotenv(
          outer,
          envFiles.map((file) => readSideFile(file)),
        );
        const roots = this.#open(first, folder);
        for (const file of more) roots.push(...this.#open(file, folder));
        model = model.with(merge(without(this.combine(roots, lookup, [...trail, path]), "name"), model).data);
      }),
    );
    return model;
  }
}
