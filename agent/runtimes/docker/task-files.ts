import { createHash } from "node:crypto";
import {
  chmodSync,
  chownSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statfsSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { PROXY_FOLDER, PROXY_SERVICE } from "../../../schemas/primitives/proxy.ts";
import { messageOf } from "../../platform/platform.ts";
import { instanceName } from "../instance-name.ts";
import { isPrivate } from "../private-folder.ts";
import type { Launch, Needs, Owner, TaskFile } from "../runtime.ts";

/** Beside the tasks' own folders, none of which has so short a name. */
const PROXY_FILES = "proxy";

const TMPFS = 0x01021994;
const RAMFS = 0x858458f6;

export interface FileMount {
  source: string;
  target: string;
}

function isUsableTmpfs(path: string): boolean {
  try {
    const { uid, mode } = lstatSync(`${path}/`);
    const mayWrite = uid === process.getuid?.() || process.getuid?.() === 0 || (mode & 0o002) !== 0;
    return mayWrite && [TMPFS, RAMFS].includes(statfsSync(path).type);
  } catch {
    return false;
  }
}

/** Secrets and configs as files of the host, for containers to mount. Secrets are only ever in memory. */
export class TaskFiles {
  readonly #tmpfsFolders: string[];

  constructor(
    private readonly configsFolder: string,
    secretsFolder: string | undefined,
  ) {
    this.#tmpfsFolders = secretsFolder ? [secretsFolder] : ["/run", "/dev/shm"];
  }

  /** Writes them anew, since a reboot empties memory. Their paths are the same each time. */
  write(owner: Owner, launch: Launch): FileMount[] {
    const mounts = (launch.files ?? []).map((file, index) => {
      try {
        const root = file.isSecret ? this.#requireSecretsRoot(owner) : this.configsFolder;
        const folder = join(root, instanceName(owner, launch));
        mkdirSync(folder, { recursive: true, mode: 0o700 });
        const source = join(folder, String(index));
        writeFile(source, file);
        return { source, target: file.target };
      } catch (cause) {
        throw new Error(`can't provide ${file.target}: ${messageOf(cause)}`, { cause });
      }
    });
    return launch.template.ingressProxy
      ? [...mounts, { source: this.#proxyFolder(owner), target: PROXY_FOLDER }]
      : mounts;
  }

  /** The proxy reads it as soon as it has its name, and so never sees half of it. */
  writeForProxy(owner: Owner, name: string, text: string): void {
    const path = join(this.#proxyFolder(owner), name);
    writeFile(`${path}.new`, { content: () => Buffer.from(text), mode: 0o444 });
    renameSync(`${path}.new`, path);
  }

  removeUnused(owner: Owner, { tasks }: Needs): void {
    const wanted = new Set(tasks.map((task) => instanceName(owner, task)));
    if (tasks.some(({ service }) => service === PROXY_SERVICE)) wanted.add(PROXY_FILES);
    for (const root of [this.configsFolder, this.#secretsRoot(owner)]) {
      if (!root || !isPrivate(root)) continue;
      const names = readdirSync(root);
      const unwanted = names.filter((name) => !wanted.has(name)).map((name) => join(root, name));
      for (const path of unwanted.length === names.length ? [root] : unwanted) rmSync(path, { recursive: true });
    }
  }

  /** Any user of the container may read it. On the host, the folder above keeps others out. */
  #proxyFolder(owner: Owner): string {
    const folder = join(this.#requireSecretsRoot(owner), PROXY_FILES);
    if (mkdirSync(folder, { recursive: true })) chmodSync(folder, 0o755);
    return folder;
  }

  #secretsRoot({ clusterId, node }: Owner): string | undefined {
    const memory = this.#tmpfsFolders.find(isUsableTmpfs);
    const hash = createHash("sha256").update(`${clusterId}/${node}`).digest("hex").slice(0, 16);
    return memory && join(memory, `muster-secrets-${hash}`);
  }

  #requireSecretsRoot(owner: Owner): string {
    const root = this.#secretsRoot(owner);
    if (!root) {
      const remedy = "give the agent one with --secrets-dir, or give the secret as a variable";
      throw new Error(
        `secrets stay in memory, and no writable tmpfs is at ${this.#tmpfsFolders.join(" or ")}: ${remedy}`,
      );
    }
    mkdirSync(root, { recursive: true, mode: 0o700 });
    if (!isPrivate(root)) throw new Error(`${root} isn't private to the agent's user: remove it`);
    return root;
  }
}

function writeFile(path: string, { content, uid, gid, mode }: Omit<TaskFile, "target" | "isSecret">): void {
  // An engine that found the file missing may have put a folder there.
  rmSync(path, { force: true, recursive: true });
  writeFileSync(path, content(), { mode: 0o600 });
  if (uid || gid) {
    if (process.getuid?.() !== 0 && uid !== process.getuid?.()) throw new Error("only root can give a file an owner");
    chownSync(path, uid ?? -1, gid ?? -1);
  }
  chmodSync(path, mode);
}
