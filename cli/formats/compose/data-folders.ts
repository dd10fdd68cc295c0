// A relative bind to a folder with nothing in it, or a database's, is where a task is to keep its data.
// It becomes a named volume.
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

const runsWithFilesAt = ({ deployed }: Project, service: string, target: string) =>
  deployed.services
    .find(({ name }) => name === service)
    ?.configs?.some((use) => use.target && `${use.target}/`.startsWith(`${target}/`));

/** A bind, with what the rest of its service says of it. */
export interface ServiceBind extends LocalBind {
  /** The full name. */
  service: string;
  isSource: boolean;
  isDatabase: boolean;
}

/** For all services at once, so that one which only reads a folder gets the volume of another that writes to it. */
export function findDataFolders(project: Project, binds: ServiceBind[]): void {
  const pathOf = ({ field, source }: LocalBind) => localPath(field, source);
  const sent = new Set(binds.filter((bind) => runsWithFilesAt(project, bind.service, bind.target)).map(pathOf));
  for (const bind of binds) {
    const [path, volume] = [pathOf(bind), volumeName(project, bind)];
    const isData = awaitsData(bind) || (bind.isDatabase && !sent.has(path));
    if (isDeployed(project, volume) || (!bind.isSource && isData)) project.dataFolders.set(path, volume);
    else if (bind.isDatabase && sent.has(path))
      bind.field.note(`${bind.source} looks like a database's data, but stays configs, as the stack was deployed`);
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
  if (runsWithFilesAt(project, service, target)) {
    field.refuse(
      `${source} is missing or empty here, but ${service} runs with files at ${target}: restore them, or for an empty folder mount a named volume`,
    );
  }
  const becomes = `it becomes the named volume ${volume}, on the node that first runs the task`;
  field.note(
    existsSync(path) && !isEmptyFolder(path)
      ? `${source} is taken for a database's data: ${becomes}. The files on this machine aren't copied, so restore a dump if you need them`
      : `${source} is missing or empty, so it is taken for data: ${becomes}`,
  );
  if ([...project.dataFolders.keys()].some((other) => other !== path && isWithin(path, other)))
    field.note(`${source} is a volume of its own, which mounts of the folder above it don't show`);
  return volume;
}
