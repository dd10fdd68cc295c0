// A relative bind to a folder with nothing in it is where a task is to keep its data. It becomes a named volume.
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, join, relative, sep } from "node:path";
import type { Field } from "../reader/field.ts";
import { FILE_LIMITS } from "../reader/limits.ts";
import { nameForPath } from "../reader/stack-draft.ts";
import { isFiller } from "./local-files.ts";
import { localPath, type Project } from "./project.ts";

export interface LocalBind {
  field: Field;
  source: string;
  target: string;
  readOnly?: boolean | undefined;
}

export const isWithin = (path: string, folder: string) => join(path, sep).startsWith(join(folder, sep));

/** By its name alone: nginx.conf, Caddyfile or .env, but not conf.d, .cache or pg16.1. */
const looksLikeFile = (path: string) =>
  /[^.]\.(?!d$|data$)[a-z]\w*$|^(?:[A-Z]\w*file|\.env|\.ht\w+|\.\w+rc|crontab|passwd|hosts|id_\w+)$/.test(
    basename(path),
  );

export function isEmptyFolder(path: string): boolean {
  const folders = [path];
  try {
    for (const folder of folders) {
      for (const name of readdirSync(folder).filter((name) => !isFiller(name))) {
        if (!statSync(join(folder, name)).isDirectory() || folders.length > FILE_LIMITS.filesPerBind) return false;
        folders.push(join(folder, name));
      }
    }
    return true;
  } catch {
    // What can't be read may hold anything, and is refused with the cause when it is sent.
    return false;
  }
}

function awaitsData({ field, source, target, readOnly }: LocalBind): boolean {
  const path = localPath(field, source);
  if (readOnly) return false;
  return existsSync(path) ? isEmptyFolder(path) : source.endsWith("/") || ![source, target].some(looksLikeFile);
}

/** The same on every machine. With its `./` the name always gets a hash, so it is never a declared volume's. */
function volumeName({ stack, model }: Project, { field, source }: LocalBind): string {
  const [from, mark] = source.startsWith("~") ? [localPath(field, "~"), "~"] : [model.origin.folder, "."];
  return nameForPath(stack.name, `${mark}/${relative(from, localPath(field, source)).replaceAll(sep, "/")}`);
}

const isDeployed = ({ deployed }: Project, volume: string) =>
  deployed.volumes.includes(volume) ||
  deployed.services.some(({ mounts }) => mounts?.some((mount) => mount.type === "volume" && mount.source === volume));

/** For all services at once, so that one which only reads a folder gets the volume of another that writes to it. */
export function findDataFolders(project: Project, binds: (LocalBind & { isSource: boolean })[]): void {
  for (const bind of binds) {
    const volume = volumeName(project, bind);
    if (isDeployed(project, volume) || (!bind.isSource && awaitsData(bind)))
      project.dataFolders.set(localPath(bind.field, bind.source), volume);
  }
}

/** The volume that a bind becomes, if it is a data folder. */
export function dataVolumeFor(project: Project, service: string, { field, source, target }: LocalBind) {
  const path = localPath(field, source);
  const volume = project.dataFolders.get(path);
  if (!volume) return undefined;
  if (isDeployed(project, volume)) {
    field.note(`${source} stays the named volume ${volume}: nothing in the folder on this machine is sent`);
    return volume;
  }
  const configs = project.deployed.services.find(({ name }) => name === service)?.configs;
  if (configs?.some((use) => use.target && `${use.target}/`.startsWith(`${target}/`))) {
    field.refuse(
      `${source} is missing or empty here, but ${service} runs with files at ${target}: restore them, or for an empty folder mount a named volume`,
    );
  }
  field.note(
    `${source} is missing or empty, so it is taken for data: it becomes the named volume ${volume}, on the node that first runs the task`,
  );
  if ([...project.dataFolders.keys()].some((other) => other !== path && isWithin(path, other)))
    field.note(`${source} is a volume of its own, which mounts of the folder above it don't show`);
  return volume;
}
