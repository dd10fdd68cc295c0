// The licences of the libraries that are bundled into dist, which ask to travel with their code.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

const SHIPPED = ["schemas", "streams", "worker", "agent", "client", "cli", "dashboard"];

/** Installed beside Muster, with their own licence files. */
const NOT_BUNDLED = ["miniflare", "@cdktn/hcl2json"];

const IMPORT = /(?:\bfrom |\bimport\()"((?:@[\w.-]+\/)?\w[\w.-]*)(?:\/[^"]*)?"/g;

const read = (path) => readFileSync(path, "utf8");

function importedNames() {
  const sources = SHIPPED.flatMap((folder) =>
    readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
  );
  return sources
    .filter((path) => /\.tsx?$/.test(path) && !/\.(?:test|fixture)\.tsx?$/.test(path))
    .flatMap((path) => Array.from(read(path).matchAll(IMPORT), ([, name]) => name))
    .filter((name) => !NOT_BUNDLED.includes(name));
}

function locate(name, from) {
  const folder = join(from, "node_modules", name);
  if (existsSync(folder)) return folder;
  return dirname(from) === from ? undefined : locate(name, dirname(from));
}

function collect(names, from, found = new Map()) {
  for (const name of names) {
    const folder = locate(name, from);
    if (folder === undefined || found.has(folder)) continue;
    const manifest = JSON.parse(read(join(folder, "package.json")));
    found.set(folder, manifest);
    // A bundler takes in even an optional peer, if it finds one.
    const { dependencies, peerDependencies, peerDependenciesMeta } = manifest;
    collect(Object.keys({ ...dependencies, ...peerDependencies, ...peerDependenciesMeta }), folder, found);
  }
  return found;
}

function notice(folder, { name, version, license, author }) {
  const files = readdirSync(folder).filter((file) => /^(?:licen[cs]e|notice|copying)/i.test(file));
  const texts = files.map((file) => read(join(folder, file)).trim());
  const credit = `By ${author?.name ?? author ?? "its authors"}. Its package has no licence file.`;
  return [`== ${name} ${version} (${license}) ==`, ...(texts.length > 0 ? texts : [credit])].join("\n\n");
}

export function notices() {
  const all = Array.from(collect(importedNames(), resolve(".")), (library) => notice(...library));
  return `${["Muster's built files contain code from these libraries.", ...all.sort()].join("\n\n\n")}\n`;
}
